import * as z from 'zod';
import { child } from '../../spec/document.js';
import { readLater } from '../../spec/schema.js';
import type { Step, Verb } from '../../spec/steps.js';
import { integer } from '../../spec/values.js';
import type { Action } from '../action.js';
import { runSequence } from '../sequence.js';

const schema = z.strictObject({ times: integer(1, 1_000_000), steps: readLater });

function* rounds(times: number, steps: Step<Action>[]): Generator<{ step: Step<Action>; label: string }> {
  for (let round = 1; round <= times; round++)
    for (const step of steps) yield { step, label: `round ${round} of ${times}` };
}

/** `repeat: { times, steps }`. */
export const repeat: Verb<Action> = (source) => {
  const value = source.value(schema, ['steps']);
  source.repeats(value?.times ?? 1);
  const steps = source.node.kind === 'map' ? source.steps(child(source.node, 'steps')) : undefined;
  if (!value || !steps) return undefined;
  return {
    summary: `repeat ${value.times} times`,
    children: steps,
    perform: (context) => runSequence(rounds(value.times, steps), context),
  };
};
