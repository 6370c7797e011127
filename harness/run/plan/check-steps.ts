import { UsageError } from '../../base/errors.js';
import { allSteps, type ExploreOptions, oraclesOf } from '../engine/action.js';
import { loadOracle } from '../steps/match.js';
import type { SelectedTest } from './job.js';

/** Loads the tests' `verify` modules and checks `--order`, so that a mistake shows before anything is built. */
export async function checkSteps(tests: readonly SelectedTest[], options: ExploreOptions): Promise<void> {
  const steps = tests.flatMap(({ test }) => test.steps);
  for (const module of oraclesOf(steps)) await loadOracle(module);
  if (options.order === undefined) return;
  const exploring = allSteps(steps).filter(({ action }) => action.explore ?? action.race);
  if (exploring.length === 0) throw new UsageError('--order needs a test with an "interleave"');
  for (const { action } of exploring) action.explore?.(options);
}
