import { UsageError } from '../errors.js';
import { allSteps, type ExploreOptions } from './action.js';
import type { Selected } from './job.js';
import { loadOracle } from './match.js';

/** Finds what can be wrong with a spec beyond its text, before anything is built. */
export async function checkSteps(tests: readonly Selected[], options: ExploreOptions): Promise<void> {
  const actions = tests.flatMap(({ test }) => allSteps(test.steps)).map(({ action }) => action);
  const oracles = actions
    .flatMap(({ uses }) => uses?.matchers ?? [])
    .flatMap((matcher) => matcher?.verify?.module ?? []);
  for (const module of new Set(oracles)) await loadOracle(module);
  if (options.order === undefined) return;
  const exploring = actions.filter((action) => action.explore);
  if (exploring.length === 0) throw new UsageError('--order needs a test with an "interleave"');
  for (const action of exploring) action.explore?.(options);
}
