import { displayPath } from '../../base/display-path.js';
import { describeStep } from '../../results/failures.js';
import type { FailedStep } from '../../results/results.js';
import type { Step } from '../../spec/suite/steps.js';
import type { Action, StepContext, StepFailure } from './action.js';
import { shortenOutputs } from './output.js';

/** The most requests that may be outstanding for one worker. */
const window = 64;

/** A step's name and place, as a failure records them. */
export function placeOf({ at, name, action }: Step<Action>): FailedStep {
  return { name: name ?? action.summary, file: displayPath(at.file), line: at.line };
}

/** A step's place and what it does, on one line. */
export const heading = (step: Step<Action>): string => describeStep(placeOf(step));

/** Runs one step under its own timeout. For a step that is sent ahead, the timeout starts when `previous` ends. */
export async function runStep(
  step: Step<Action>,
  context: StepContext,
  previous?: Promise<unknown>,
): Promise<StepFailure | undefined> {
  const { session, signal, worker } = context;
  if (signal.aborted) return { message: 'given up' };
  const activity = { worker, step: () => placeOf(step) };
  if (!step.action.children) session.activities.add(activity);
  session.announce(`${context.thread ? `${context.thread}: ` : ''}${heading(step)}`);
  const performing = step.action.perform({ ...context, activity });
  if (previous) await Promise.race([previous, performing]);
  using _deadline = step.timeout === undefined || signal.aborted ? undefined : session.deadline(step.timeout);
  const failed = await performing;
  if (!signal.aborted) session.activities.delete(activity);
  if (!failed && !signal.aborted) shortenOutputs(activity);
  return failed && { step, ...failed };
}

/** Runs steps in order until one fails. A step's label, such as "round 3", is added to its failure. */
export async function runSequence(
  steps: Iterable<{ step: Step<Action>; label?: string }>,
  context: StepContext,
): Promise<StepFailure | undefined> {
  const pending: Promise<StepFailure | undefined>[] = [];
  const settle = async (leave: number): Promise<StepFailure | undefined> => {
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
    // If an earlier step fails, nobody awaits this step, and its rejection must not end the process.
    running.catch(() => {});
    pending.push(running);
  }
  return settle(0);
}

/** Records in which part of an outer step a failure happened. */
export function labelled(failed: StepFailure, label: string): StepFailure {
  return { ...failed, within: [label, ...(failed.within ?? [])] };
}
