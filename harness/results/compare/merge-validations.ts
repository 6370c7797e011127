import { UsageError } from '../../base/errors.js';
import type { Results } from '../results.js';
import type { StoredRun } from '../store/stored.js';
import type { Validation } from '../validation.js';

function kindOf({ validation, changes }: Results): string {
  if (validation) return `a validation of ${JSON.stringify(validation.patches.map(({ subject }) => subject))}`;
  return changes ? 'a comparison' : 'a plain run';
}

const distinct = <T>(items: T[]): T[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

/** Merges the parts of one validation. Throws for runs of different kinds, which count failures differently. */
export function mergeValidations(runs: readonly StoredRun[]): Validation | undefined {
  // A run that was killed at its start has not recorded its kind, and makes the merged run fail anyway.
  const [one, ...rest] = runs.filter(({ results }) => results.complete || results.tests.length > 0);
  const other = one && rest.find(({ results }) => kindOf(results) !== kindOf(one.results));
  if (one && other) {
    const kinds = `${one.name} is ${kindOf(one.results)}, and ${other.name} is ${kindOf(other.results)}`;
    throw new UsageError(`${kinds}; they cannot be merged`);
  }
  const all = runs.flatMap(({ results }) => results.validation ?? []);
  const [first] = all;
  if (!first) return undefined;
  const worst = (patch: Validation['patches'][number], at: number): typeof patch => {
    const each = all.flatMap(({ patches }) => patches[at] ?? []);
    return each.find(({ status }) => status === 'fail') ?? each.find(({ status }) => !status) ?? patch;
  };
  return {
    ...first,
    patches: first.patches.map(worst),
    builds: distinct(all.flatMap(({ builds }) => builds)),
    notes: distinct(all.flatMap(({ notes }) => notes)),
  };
}
