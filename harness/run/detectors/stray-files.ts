import { lanes, listings } from '../../agent/protocol.js';
import { failure, type StepFailure } from '../engine/action.js';
import type { Session } from '../engine/session.js';
import type { Detector } from '../plan/job.js';

// A redirection to a device node that does not exist makes a plain file, and succeeds.

/** The plain files in each session's /dev that are meant to be there, or have been reported. */
const known = new WeakMap<Session, Set<string>>();

/** Fails if a new plain file has been written in /dev. File systems that are mounted below it do not count. */
export async function findStrayFiles(session: Session, lane: number): Promise<StepFailure | undefined> {
  const { data } = await session.agent.call(lane, { op: 'list', ints: [listings.written], data: ['/dev'] });
  const seen = known.get(session);
  const paths = [...data.toString().matchAll(/\d+ ([^\0]*)\0/g)].map(([, path = '']) => path);
  const fresh = paths.filter((path) => !seen?.has(path)).sort();
  for (const path of fresh) seen?.add(path);
  const lines = fresh.slice(0, 5).map((path) => `${path} is a plain file, so what was written to it reached no driver`);
  return failure(lines[0] && [...lines, 'check the name, and that the device exists at that point'].join('\n'));
}

/** Looks once more after the steps, for the files that an `open` or a command in the background made. */
export const findingStrayFiles: Detector = {
  async started(session, { payload }) {
    known.set(session, new Set(payload.files.map(({ path }) => path)));
    return undefined;
  },
  afterSteps: (session) => findStrayFiles(session, lanes.admin),
};
