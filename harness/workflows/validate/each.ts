import { EnvironmentError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { testKey } from '../../results/compare/changes.js';
import { sightings } from '../../results/compare/incidents.js';
import { explanation } from '../../results/explanation.js';
import { runsToTrust } from '../../stats/reruns.js';
import { changesOf, needsRerun, newInPatched, representativeRun, runBothSides, type TestPair } from './both-sides.js';
import type { KernelVariant } from './kernel-variant.js';

/** The first patch that breaks something, counted from 0. */
export interface Culprit {
  index: number;
  message: string;
}

/** The tests that are broken after a patch, which is counted from 1. */
function brokenAmong(pairs: TestPair[], patch: number): TestPair[] {
  const errored = pairs
    .flatMap((pair) => [...pair.base, ...pair.patched])
    .find(({ result }) => result.status === 'error');
  if (errored) throw new EnvironmentError(`cannot tell whether patch ${patch} passes: ${errored.result.message}`);
  const broken = changesOf(pairs).flatMap((it) => (it.change === 'broke' ? testKey(it) : []));
  return pairs.filter(({ patched: [run] }) => run && broken.includes(testKey(run.result)));
}

function describe([first, ...more]: TestPair[]): string {
  const result = first && representativeRun(first, 'patched')?.result;
  if (!result) return '';
  const which = `it breaks ${result.suite} › ${result.name}${more.length > 0 ? `, and ${more.length} more` : ''}`;
  return [which, ...explanation(result)].join('\n');
}

/**
 * Compares the series up to each of its first `count` patches with the base. `done` holds the runs of the base and of
 * the whole series, which are reused for the last patch.
 */
export async function firstCulprit(
  done: TestPair[],
  base: KernelVariant,
  { count, total, upTo }: { count: number; total: number; upTo: (length: number) => KernelVariant },
  context: BuildContext,
): Promise<Culprit | undefined> {
  /** Runs tests with the patches up to `index`. A test that does not break runs `runs` times. */
  async function brokenAt(index: number, tests: TestPair[], runs = 1, freshBoots = false): Promise<TestPair[]> {
    context.progress.note(`trying the series up to patch ${index + 1} of ${total}`);
    const pairs = tests.map((pair): TestPair => ({ ...pair, base: [...pair.base], patched: [] }));
    const patched = upTo(index + 1);
    if (freshBoots) for (const { selected } of pairs) patched.useFreshBootsFor(selected);
    const again = (pair: TestPair): boolean =>
      changesOf([pair])[0]?.change === 'broke' ? needsRerun(pair, pairs) : pair.patched.length < runs;
    await runBothSides(pairs, { base, patched }, again, context);
    return brokenAmong(pairs, index + 1);
  }

  /** Retests earlier patches, since an intermittent incident may have been missed in their single run. */
  async function traceBack(index: number, broken: TestPair[]): Promise<Culprit> {
    const pair = broken.find((it) => newInPatched(it).length > 0);
    const [incident] = pair ? newInPatched(pair) : [];
    if (!pair || !incident || index === 0) return { index, message: describe(broken) };
    const results = pair.patched.map(({ result }) => result);
    const runs = runsToTrust(sightings(incident, results), results.length);
    const before = await brokenAt(index - 1, [pair], runs, incident.inSetUp);
    return before.length > 0 ? traceBack(index - 1, before) : { index, message: describe(broken) };
  }

  for (let index = 0; index < count; index++) {
    const broken = index === total - 1 ? brokenAmong(done, total) : await brokenAt(index, done);
    if (broken.length > 0) return traceBack(index, broken);
  }
  return undefined;
}
