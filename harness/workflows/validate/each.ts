import { EnvironmentError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { testKey } from '../../results/compare/changes.js';
import { sightings } from '../../results/compare/harms.js';
import { explanation } from '../../results/explanation.js';
import { runsToTrust } from '../../stats/reruns.js';
import { changesOf, inDoubt, runBothSides, standing, suspectedHarms, type TestPair } from './both-sides.js';
import type { KernelVariant } from './kernel-variant.js';

/** The first patch after which something is broken, counted from 0, and what. */
export interface Culprit {
  index: number;
  message: string;
}

/** The tests that are broken after a patch, which is counted from 1. */
function brokenAmong(bouts: TestPair[], patch: number): TestPair[] {
  const upset = bouts
    .flatMap((bout) => [...bout.base, ...bout.patched])
    .find(({ result }) => result.status === 'error');
  if (upset) throw new EnvironmentError(`cannot tell whether patch ${patch} passes: ${upset.result.message}`);
  const broken = changesOf(bouts).flatMap((it) => (it.change === 'broke' ? testKey(it) : []));
  return bouts.filter(({ patched: [run] }) => run && broken.includes(testKey(run.result)));
}

function describe([first, ...more]: TestPair[]): string {
  const result = first && standing(first, 'patched')?.result;
  if (!result) return '';
  const which = `it breaks ${result.suite} › ${result.name}${more.length > 0 ? `, and ${more.length} more` : ''}`;
  return [which, ...explanation(result)].join('\n');
}

/**
 * Holds the series up to each of its first `count` patches against the base. `done` has the base's runs and those
 * of the whole series, which answer for the last patch if `count` reaches it.
 */
export async function firstCulprit(
  done: TestPair[],
  base: KernelVariant,
  { count, total, upTo }: { count: number; total: number; upTo: (length: number) => KernelVariant },
  context: BuildContext,
): Promise<Culprit | undefined> {
  /** Runs tests after the patch at `index`, each `runs` times if it does not break. */
  async function brokenAt(index: number, tests: TestPair[], runs = 1, bootAnew = false): Promise<TestPair[]> {
    context.progress.note(`trying the series up to patch ${index + 1} of ${total}`);
    const bouts = tests.map((bout): TestPair => ({ ...bout, base: [...bout.base], patched: [] }));
    const patched = upTo(index + 1);
    if (bootAnew) for (const { selected } of bouts) patched.bootAnewFor(selected);
    const again = (bout: TestPair): boolean =>
      changesOf([bout])[0]?.change === 'broke' ? inDoubt(bout, bouts) : bout.patched.length < runs;
    await runBothSides(bouts, { base, patched }, again, context);
    return brokenAmong(bouts, index + 1);
  }

  /** A harm that shows only now and then may have slipped through the one run of the patches before. */
  async function traceBack(index: number, broken: TestPair[]): Promise<Culprit> {
    const bout = broken.find((it) => suspectedHarms(it).length > 0);
    const [harm] = bout ? suspectedHarms(bout) : [];
    if (!bout || !harm || index === 0) return { index, message: describe(broken) };
    const results = bout.patched.map(({ result }) => result);
    const runs = runsToTrust(sightings(harm, results), results.length);
    const before = await brokenAt(index - 1, [bout], runs, harm.inSetUp);
    return before.length > 0 ? traceBack(index - 1, before) : { index, message: describe(broken) };
  }

  for (let index = 0; index < count; index++) {
    const broken = index === total - 1 ? brokenAmong(done, total) : await brokenAt(index, done);
    if (broken.length > 0) return traceBack(index, broken);
  }
  return undefined;
}
