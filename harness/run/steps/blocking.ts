import type { GuestTask } from '../../agent/tasks.js';
import { late, within } from '../../host/deadline.js';
import type { StepContext } from '../engine/action.js';

/** Sleeps that end by themselves, whatever other threads do. */
const timedSleep =
  /\b(msleep|usleep_range|hrtimer_nanosleep|synchronize_rcu|__wait_rcu_gp|rcu_barrier|synchronize_srcu)/;

const pollMs = 25;
/** Looks in a row at a sleeping step, on a machine with nothing else to run, before it counts as blocked. */
const idleLooks = 8;
/** The same where something else keeps running, which may be working for the step. */
const busyLooks = 120;

const asleep = (task: GuestTask): boolean => task.serving && task.state !== 'R' && !timedSleep.test(task.stack);

/**
 * Waits until a step has ended, or sleeps with nothing left that would wake it. Returns a mark of that
 * sleep: given it back, a step that has not stirred since is known to be still blocked almost at once.
 */
export async function untilEndedOrBlocked(
  running: Promise<unknown>,
  { session, lane, signal }: StepContext,
  earlier?: string,
): Promise<string | undefined> {
  let [mark, idle, looks] = [earlier, 0, 0];
  while ((await within(pollMs, running)) === late && !signal.aborted) {
    const { tasks, runnable } = await session.agent.tasks(lane);
    const now =
      tasks.length > 0 && tasks.every(asleep)
        ? tasks.map(({ tid, switches }) => `${tid}:${switches}`).join()
        : undefined;
    const unchanged = now !== undefined && now === mark;
    [mark, idle, looks] = [now, unchanged && runnable === 0 ? idle + 1 : 0, unchanged ? looks + 1 : 0];
    if (idle >= (now === earlier ? 2 : idleLooks) || looks >= busyLooks) return now;
  }
  return undefined;
}
