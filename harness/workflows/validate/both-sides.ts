import { counted } from '../../base/counted.js';
import type { BuildContext } from '../../build/context.js';
import { changesBetween } from '../../results/compare/changes.js';
import { pooledMetrics } from '../../results/compare/comparisons.js';
import { type Harm, harmsOf, newHarms, sightings } from '../../results/compare/harms.js';
import type { Change, Side, TestResult } from '../../results/results.js';
import { execute } from '../../run/engine/execute.js';
import type { FinishedTest } from '../../run/engine/tester.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { fewestRounds } from '../../stats/compare.js';
import { isOneSided, runsToGiveUp } from '../../stats/reruns.js';
import type { KernelVariant } from './kernel-variant.js';

/** A test and its runs so far. */
export type TestPair = { selected: SelectedTest } & Record<Side, FinishedTest[]>;

/** Runs of each side before a wrong answer is blamed. One that fails every other time is then blamed once in 256. */
const runsToBlame = 4;
/** A kernel that hangs at boot takes long to give up on. */
const bootsToBlame = 2;
/** Runs of each side on the wall clock, where a run is a round. */
const defaultRounds = 10;

const resultsOf = (runs: FinishedTest[]): TestResult[] => runs.map(({ result }) => result);

/** What became of each test. They are judged together, as what one shows of the base may excuse another. */
export function changesOf(bouts: TestPair[]): Change[] {
  const on = (side: Side): TestResult[] => bouts.flatMap((bout) => resultsOf(bout[side]));
  return changesBetween(on('base'), on('patched'));
}

/** The harms that a test has had with the series, and so far never without. */
export function suspectedHarms({ base, patched }: TestPair): Harm[] {
  return newHarms(resultsOf(patched), resultsOf(base).flatMap(harmsOf));
}

/** Whether the base, given more runs, might yet show a harm that only the series has shown. */
function harmInDoubt(harm: Harm, { base, patched }: TestPair): boolean {
  if (base.every(({ result }) => !result.target)) return false;
  if (patched.every(({ unbooted }) => unbooted) && patched.length >= bootsToBlame) return false;
  return patched.length < runsToGiveUp && !isOneSided(sightings(harm, resultsOf(patched)), patched.length, base.length);
}

/** Whether a test differs, and another run could show that to be chance. What does not build will not the next time. */
export function inDoubt(bout: TestPair, all: TestPair[]): boolean {
  const harms = suspectedHarms(bout);
  // All tests that share a boot have its harm, so the first of them is tried for all.
  const firstWith = ({ key }: Harm): TestPair | undefined =>
    all.find((other) => suspectedHarms(other).some((it) => it.key === key));
  const own = harms.filter((harm) => !harm.inSetUp || firstWith(harm) === bout);
  if (harms.length > 0) return own.length > 0 && own.every((harm) => harmInDoubt(harm, bout));
  const { change } = changesOf([bout])[0] ?? {};
  const started = bout.patched.at(-1)?.result.target !== undefined;
  return (change === 'broke' || change === 'fixed') && started && bout.patched.length < runsToBlame;
}

/** Whether a test's metrics need another run to be compared. `rounds` is what the user asked for. */
export function needsRounds({ base, patched }: TestPair, rounds?: number): boolean {
  const sides = [base, patched].map((runs) => pooledMetrics(resultsOf(runs)));
  const [first] = sides.flat();
  if (!first || sides.some((metrics) => metrics.length === 0)) return false;
  if (first.clock === 'wall') return patched.length < (rounds ?? (first.rehearsal ? 1 : defaultRounds));
  const wanted = rounds ?? fewestRounds;
  return patched.length < wanted && sides.flat().some((metric) => metric.samplesPerRound.length < wanted);
}

const hasHarmInSetUp = (bout: TestPair): boolean => suspectedHarms(bout).some(({ inSetUp }) => inSetUp);

/**
 * Runs each test on both sides, and again for as long as `again` says. The sides strictly take turns: a drift
 * of the machine then reaches both, and on a runner no two runs of a test share a boot.
 */
export async function runBothSides(
  bouts: TestPair[],
  sides: Record<Side, KernelVariant>,
  again: (bout: TestPair) => boolean,
  context: BuildContext,
): Promise<void> {
  const upset = ({ base, patched }: TestPair): boolean =>
    [...base, ...patched].some(({ result }) => result.status === 'error');
  for (let [turn, due] = [1, bouts]; due.length > 0; turn++) {
    const tests = counted(due.length, 'test');
    using _task = context.progress.task(
      turn === 1 ? `running ${tests} on both sides` : `run ${turn} of ${tests}, on both sides`,
    );
    if (due.some(({ patched }) => patched.at(-1)?.unbooted)) sides.patched.retry();
    for (const bout of due.filter(hasHarmInSetUp))
      for (const side of Object.values(sides)) side.bootAnewFor(bout.selected);
    for (const side of ['base', 'patched'] as const) {
      const behind = due.filter((bout) => bout[side].length < turn);
      const selected = behind.map((bout) => bout.selected);
      await execute(selected, sides[side], context, (finished, index) => behind[index]?.[side].push(finished));
    }
    due = due.filter((bout) => !upset(bout) && again(bout));
  }
}

/**
 * The run that stands for a side in the results, with the samples of all. It is the first that went wrong, and
 * one with a harm that the other side lacks if there is one.
 */
export function standing(bout: TestPair, side: Side): FinishedTest | undefined {
  const runs = bout[side];
  const first = (status: TestResult['status']): FinishedTest | undefined =>
    runs.find(({ result }) => result.status === status);
  const [harm] = side === 'patched' ? suspectedHarms(bout) : newHarms(resultsOf(runs), []);
  const harmed = harm && runs.find(({ result }) => sightings(harm, [result]) > 0);
  const chosen = first('error') ?? harmed ?? first('fail') ?? runs[0];
  return chosen && { ...chosen, result: { ...chosen.result, metrics: pooledMetrics(resultsOf(runs)) } };
}
