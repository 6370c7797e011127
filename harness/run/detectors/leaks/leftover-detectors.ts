import { EnvironmentError } from '../../../base/errors.js';
import { installPayload } from '../../engine/phases.js';
import { Session } from '../../engine/session.js';
import type { Detector, Job } from '../../plan/job.js';
import type { Inventory } from '../listings.js';
import { type LeftoverPlan, Leftovers, takeInventory } from './leftovers.js';
import { Tracking } from './tracking.js';

/** Takes the inventory of a second machine, which has the job's set-up except for the suite's modules. */
export async function listTwin(job: Job): Promise<Inventory> {
  await using machine = await job.launcher.start();
  const session = new Session(
    machine,
    job.payload.modules.map((module) => ({ ...module, load: false })),
  );
  const outcome = await session.supervise(job.defaultTimeout, async () =>
    (await installPayload(session, { ...job, detectors: [] })) ? undefined : takeInventory(session),
  );
  if (outcome.halt || !outcome.value)
    throw new EnvironmentError('cannot list a machine without the modules, so leftovers were not looked for');
  return outcome.value;
}

/** The detectors for what a test's modules leave behind. `wanted` is the spec's `leftovers`. */
export function leftoverDetectors(
  wanted: boolean | undefined,
  tracked: boolean,
  plan: Omit<LeftoverPlan, 'always'>,
): Detector[] {
  const leftovers = (wanted ?? tracked) ? new Leftovers({ ...plan, always: wanted === true }) : undefined;
  if (tracked) return [new Tracking(leftovers)];
  return leftovers ? [leftovers] : [];
}
