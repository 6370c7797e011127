import { UsageError } from '../errors.js';
import { allSteps, type ExploreOptions, oraclesOf } from './action.js';
import type { Selected } from './job.js';
import { loadOracle } from './match.js';

/** Finds what can be wrong with a spec beyond its text, before anything is built. */
export async function checkSteps(tests: readonly Selected[], options: ExploreOptions): Promise<void> {
  const steps = tests.flatMap(({ test }) => test.steps);
  for (const module of oraclesOf(steps)) await loadOracle(module);
  if (options.order === undefined) return;
  const exploring = allSteps(steps).filter(({ action }) => action.explore);
  if (exploring.length === 0) throw new UsageError('--order needs a test with an "interleave"');
  for (const { action } of exploring) action.explore?.(options);
}
