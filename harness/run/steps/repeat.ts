import * as z from 'zod';
import type { Reply } from '../../agent/connection.js';
import { repeatCalls } from '../../agent/repeat.js';
import type { Step, Verb } from '../../spec/suite/steps.js';
import { child } from '../../spec/yaml/document.js';
import { readLater } from '../../spec/yaml/schema.js';
import { integer } from '../../spec/yaml/values.js';
import type { Action, RepeatableCall, Repetition, StepContext, StepFailure } from '../engine/action.js';
import { heading, placeOf, runSequence } from '../engine/sequence.js';

const schema = z.strictObject({ times: integer(1, 1_000_000), steps: readLater });

/** The most calls in a round that is handed to the agent. An inner `repeat` with more hands over its own rounds. */
const mostCalls = 1000;
/** The calls that a thread of a `parallel` sends ahead first. A hand-over would leave a gap in a short race. */
const racingCalls = 2000;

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

/** The calls of some rounds, if the agent can make them all. The host keeps a step's own timeout, so that rules it out. */
function callsOf(steps: Step<Action>[], times: number): RepeatableCall[] | undefined {
  const calls = steps.flatMap(({ timeout, action }) => (timeout === undefined && action.calls?.()) || undefined);
  if (calls.length * times > mostCalls || !calls.every((call) => call !== undefined)) return undefined;
  return Array.from({ length: times }, () => calls).flat();
}

/** Hands the agent the rounds after the first `done`. Returns how many it finished; those of a part round are `made`. */
async function handOver(
  { times, steps }: Loop,
  calls: RepeatableCall[],
  done: number,
  { session, lane, signal }: StepContext,
  { answers, made }: Repetition,
): Promise<number> {
  const answerOf = (call: RepeatableCall): Reply => answers.get(call) as Reply;
  function* planned() {
    for (const call of calls) yield { request: call.request(), accepted: call.acceptedAfter(answerOf(call)) };
  }
  const [first, ...others] = steps as [Step<Action>, ...Step<Action>[]];
  const activity = {
    lane,
    step: () => placeOf(first),
    progress: () => [
      `it was in round ${done + 1} of ${times} or a later one`,
      ...others.map((step) => `or at ${heading(step)}`),
    ],
  };
  session.activities.add(activity);
  const { done: accepted, other } = await repeatCalls(session.agent, lane, planned(), times - done);
  if (!signal.aborted) session.activities.delete(activity);
  const whole = Math.floor(accepted / calls.length);
  if (whole > 0) session.record(`rounds ${done + 1} to ${done + whole} answered as expected`);
  if (other) made.push(...calls.slice(0, accepted % calls.length).map(answerOf), other);
  return whole;
}

/**
 * The host judges a round, and the agent then goes on by itself for as long as the answers are like those that
 * passed. It stops at the first that is not, and the host judges that round.
 */
async function runLoop(loop: Loop, outer: StepContext): Promise<StepFailure | undefined> {
  const { times, steps } = loop;
  const calls = callsOf(steps, 1);
  if (!calls) return runSequence(rounds(loop, 1, times), outer);
  const repetition = outer.repetition ?? { answers: new Map(), made: [] };
  let done = Math.min(outer.sendAhead ? Math.ceil(racingCalls / calls.length) : 1, times);
  let failed = await runSequence(rounds(loop, 1, done), { ...outer, repetition });
  while (!failed && done < times) {
    if (outer.signal.aborted) return { message: 'given up' };
    if (repetition.made.length === 0) done += await handOver(loop, calls, done, outer, repetition);
    if (done === times) break;
    done++;
    failed = await runSequence(rounds(loop, done, done), { ...outer, repetition, sendAhead: false });
  }
  return failed;
}

/** `repeat: { times, steps }`. */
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
