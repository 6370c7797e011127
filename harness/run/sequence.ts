import { formatPosition } from '../spec/problems.js';
import type { Step } from '../spec/steps.js';
import type { Action, Failure, StepContext } from './action.js';

/** How many requests may be on their way to one lane. */
const window = 64;

/** A step's place and what it does: `suites/x.yaml:31: read 1 byte from dev`. */
export function heading({ at, name, action }: Step<Action>): string {
  return `${formatPosition(at)}: ${name ?? action.summary}`;
}

/** Runs one step under its own timeout. If it is sent ahead, that counts from the end of the step before it. */
export async function runStep(
  step: Step<Action>,
  context: StepContext,
  previous?: Promise<unknown>,
): Promise<Failure | undefined> {
  const { session, signal, lane } = context;
  if (signal.aborted) return { message: 'given up' };
  const activity = { lane, heading: () => heading(step) };
  if (!step.action.children) session.activities.add(activity);
  session.announce(`${context.thread ? `${context.thread}: ` : ''}${heading(step)}`);
  const performing = step.action.perform({ ...context, activity });
  if (previous) await Promise.race([previous, performing]);
  using _deadline = step.timeout === undefined || signal.aborted ? undefined : session.deadline(step.timeout);
  const failed = await performing;
  if (!signal.aborted) session.activities.delete(activity);
  return failed && { step, ...failed };
}

/** Runs steps in order until one fails. Each comes with a label for where it stands, if it needs one. */
export async function runSequence(
  steps: Iterable<{ step: Step<Action>; label?: string }>,
  context: StepContext,
): Promise<Failure | undefined> {
  const pending: Promise<Failure | undefined>[] = [];
  const settle = async (leave: number): Promise<Failure | undefined> => {
    while (pending.length > leave) {
      const failed = await pending.shift();
      if (failed) return failed;
    }
    return undefined;
  };
  let overlapping = true;
  for (const { step, label } of steps) {
    const ahead = context.sendAhead === true && step.action.immediate === true;
    const leave = ahead && overlapping ? window : 0;
    const failed = pending.length > leave ? await settle(leave) : undefined;
    if (failed) return failed;
    overlapping = ahead;
    const running = runStep(step, context, pending.at(-1)).then((it) => (it && label ? labelled(it, label) : it));
    // If an earlier step fails, nobody waits for this one; its own fault is then of no interest.
    running.catch(() => {});
    pending.push(running);
  }
  return settle(0);
}

/** Says in which part of an outer step a failure happened. */
export function labelled(failed: Failure, label: string): Failure {
  return { ...failed, within: [label, ...(failed.within ?? [])] };
}
