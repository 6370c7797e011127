import * as z from 'zod';
import type { Reply } from '../../../agent/connection.js';
import { repeatCalls } from '../../../agent/repeat.js';
import type { Step, Verb } from '../../../spec/suite/steps.js';
import { child } from '../../../spec/yaml/document.js';
import { readLater } from '../../../spec/yaml/schema.js';
import { integer } from '../../../spec/yaml/values.js';
import type { Action, RepeatableCall, Repetition, StepContext, StepFailure } from '../../engine/action.js';
import { heading, placeOf, runSequence } from '../../engine/sequence.js';

const schema = z.strictObject({ times: integer(1, 1_000_000), steps: readLater });

/** The limit on calls in a round that the agent repeats. Above it, only the inner `repeat` steps are delegated. */
const maxCalls = 1000;
/** A `parallel` thread sends this many calls ahead before it delegates, which would leave a gap in a short race. */
const callsSentAhead = 2000;

interface Loop {
  times: number;
  steps: Step<Action>[];
}

function* rounds(
  { times, steps }: Loop,
  first: number,
  last: number,
): Generator<{ step: Step<Action>; label: string }> {
  for (let round = first; round <= last; round++)
    for (const step of steps) yield { step, label: `round ${round} of ${times}` };
}

/** Returns the calls of `times` rounds, if the agent can make them all. A step's `timeout` needs the host. */
function callsOf(steps: Step<Action>[], times: number): RepeatableCall[] | undefined {
  const calls = steps.flatMap(({ timeout, action }) => (timeout === undefined && action.calls?.()) || undefined);
  if (calls.length * times > maxCalls || !calls.every((call) => call !== undefined)) return undefined;
  return Array.from({ length: times }, () => calls).flat();
}

/**
 * Delegates the rounds after the first `done` to the agent. Returns the number of rounds that it finished. The replies
 * of an unfinished round are added to `made`.
 */
async function delegateRounds(
  { times, steps }: Loop,
  calls: RepeatableCall[],
  done: number,
  { session, worker, signal }: StepContext,
  { answers, made }: Repetition,
): Promise<number> {
  const answerOf = (call: RepeatableCall): Reply => answers.get(call) as Reply;
  function* planned() {
    for (const call of calls) yield { request: call.request(), accepted: call.acceptedAfter(answerOf(call)) };
  }
  const [first, ...others] = steps as [Step<Action>, ...Step<Action>[]];
  const activity = {
    worker,
    step: () => placeOf(first),
    progress: () => [
      `it was in round ${done + 1} of ${times} or a later one`,
      ...others.map((step) => `or at ${heading(step)}`),
    ],
  };
  session.activities.add(activity);
  const { done: accepted, unexpected } = await repeatCalls(session.agent, worker, planned(), times - done);
  if (!signal.aborted) session.activities.delete(activity);
  const whole = Math.floor(accepted / calls.length);
  if (whole > 0) session.record(`rounds ${done + 1} to ${done + whole} answered as expected`);
  if (unexpected) made.push(...calls.slice(0, accepted % calls.length).map(answerOf), unexpected);
  return whole;
}

/**
 * The host checks one round. The agent then repeats the round by itself while the replies match those that passed. It
 * stops at the first reply that differs, and the host checks that round.
 */
async function runLoop(loop: Loop, outer: StepContext): Promise<StepFailure | undefined> {
  const { times, steps } = loop;
  const calls = callsOf(steps, 1);
  if (!calls) return runSequence(rounds(loop, 1, times), outer);
  const repetition = outer.repetition ?? { answers: new Map(), made: [] };
  let done = Math.min(outer.sendAhead ? Math.ceil(callsSentAhead / calls.length) : 1, times);
  let failed = await runSequence(rounds(loop, 1, done), { ...outer, repetition });
  while (!failed && done < times) {
    if (outer.signal.aborted) return { message: 'given up' };
    if (repetition.made.length === 0) done += await delegateRounds(loop, calls, done, outer, repetition);
    if (done === times) break;
    done++;
    failed = await runSequence(rounds(loop, done, done), { ...outer, repetition, sendAhead: false });
  }
  return failed;
}

export const repeat: Verb<Action> = (source) => {
  const value = source.value(schema, ['steps']);
  source.repeats(value?.times ?? 1);
  const steps = source.node.kind === 'map' ? source.steps(child(source.node, 'steps')) : undefined;
  if (!value || !steps) return undefined;
  const { times } = value;
  return {
    summary: `repeat ${times} times`,
    children: steps,
    calls: () => callsOf(steps, times),
    perform: (context) => runLoop({ times, steps }, context),
  };
};
