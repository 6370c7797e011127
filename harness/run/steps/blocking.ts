import type { GuestTask } from '../../agent/tasks.js';
import { timedOut, within } from '../../host/deadline.js';
import type { StepContext } from '../engine/action.js';

/** Matches the sleeps that end by themselves, whatever other threads do. */
const timedSleep =
  /\b(msleep|usleep_range|hrtimer_nanosleep|synchronize_rcu|__wait_rcu_gp|rcu_barrier|synchronize_srcu)/;

const pollMs = 25;
/** A step is blocked once it has slept through this many polls in a row, with no runnable task on the machine. */
const idlePolls = 8;
/** The number of polls if other tasks are runnable, because they may be doing work for the step. */
const busyPolls = 120;

const asleep = (task: GuestTask): boolean => task.serving && task.state !== 'R' && !timedSleep.test(task.stack);

/**
 * Waits until a step has ended or is blocked. For a blocked step, returns a fingerprint of its sleeping tasks. Passing
 * that as `earlier` confirms more quickly that the step is still blocked.
 */
export async function untilEndedOrBlocked(
  running: Promise<unknown>,
  { session, worker, signal }: StepContext,
  earlier?: string,
): Promise<string | undefined> {
  let [mark, idle, polls] = [earlier, 0, 0];
  while ((await within(pollMs, running)) === timedOut && !signal.aborted) {
    const { tasks, runnable } = await session.agent.tasks(worker);
    const now =
      tasks.length > 0 && tasks.every(asleep)
        ? tasks.map(({ tid, switches }) => `${tid}:${switches}`).join()
        : undefined;
    const unchanged = now !== undefined && now === mark;
    [mark, idle, polls] = [now, unchanged && runnable === 0 ? idle + 1 : 0, unchanged ? polls + 1 : 0];
    if (idle >= (now === earlier ? 2 : idlePolls) || polls >= busyPolls) return now;
  }
  return undefined;
}
