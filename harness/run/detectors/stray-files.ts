import { listings, workers } from '../../agent/protocol.js';
import { failure, type StepFailure } from '../engine/action.js';
import type { Session } from '../engine/session.js';
import type { Detector } from '../plan/job.js';

// A redirection to a device node that does not exist makes a plain file, and succeeds.

/** Fails if a new plain file has been written in /dev. File systems that are mounted below it do not count. */
export async function findStrayFiles(session: Session, worker: number): Promise<StepFailure | undefined> {
  const { data } = await session.agent.call(worker, { op: 'list', ints: [listings.written], data: ['/dev'] });
  const paths = [...data.toString().matchAll(/\d+ ([^\0]*)\0/g)].map(([, path = '']) => path);
  const fresh = paths.filter((path) => !session.knownFiles.has(path)).sort();
  for (const path of fresh) session.knownFiles.add(path);
  const lines = fresh.slice(0, 5).map((path) => `${path} is a plain file, so what was written to it reached no driver`);
  return failure(lines[0] && [...lines, 'check the name, and that the device exists at that point'].join('\n'));
}

/** Checks /dev after the steps, for files that an `open` step or a background command created. */
export const strayFileDetector: Detector = {
  async started(session, { payload }) {
    for (const { path } of payload.files) session.knownFiles.add(path);
    return undefined;
  },
  afterSteps: (session) => findStrayFiles(session, workers.admin),
};
