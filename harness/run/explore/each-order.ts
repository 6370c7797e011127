import { failuresOfFindings, isWrongAnswer, phaseRank } from '../../results/failures.js';
import type { Failure } from '../../results/results.js';
import type { ExploreOptions } from '../engine/action.js';
import type { Job } from '../plan/job.js';
import type { MergedTrials, Variants } from './variants.js';

/**
 * Runs the variants of `within` for each order of a test's `interleave`, or once if the test has none. A wrong answer
 * in or after the `interleave` counts towards its `failing`. Any other failure ends the search.
 */
export async function* eachOrder(
  { test }: Job,
  options: ExploreOptions,
  merged: MergedTrials,
  within: (order?: string) => Variants,
): Variants {
  const index = test.steps.findIndex(({ action }) => action.explore);
  const exploration = test.steps[index]?.action.explore?.(options);
  if (!exploration) return yield* within();
  if (exploration.note) merged.notes.push(exploration.note);
  const wrong: Failure[] = [];
  for (const order of exploration.variants) {
    merged.head(`order ${order}`);
    yield* within(order);
    const counted = merged.failures.find((it) => isWrongAnswer(it) && phaseRank(it.phase) > index);
    if (counted) wrong.push({ ...counted, variant: order });
    merged.failures = merged.failures.filter((it) => it !== counted);
    if (merged.failures.length > 0 || failuresOfFindings(merged.findings).length > 0) {
      merged.failedOrder = order;
      merged.replay = ['--order', order];
      return;
    }
  }
  const concluded = await exploration.conclude(wrong, test.vars);
  if (concluded) merged.failures.push(concluded.failure);
  merged.replay = concluded?.replay;
}
