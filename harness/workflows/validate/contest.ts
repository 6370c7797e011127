import type { BuildContext } from '../../build/context.js';
import { counted } from '../../counted.js';
import { changesBetween } from '../../run/changes.js';
import { pooledMetrics } from '../../run/comparisons.js';
import { execute } from '../../run/execute.js';
import type { Selected } from '../../run/job.js';
import type { Change, Side, TestResult } from '../../run/results.js';
import type { Finished } from '../../run/tester.js';
import { fewestRounds } from '../../stats/compare.js';
import type { Contender } from './contender.js';

/** A test and its runs so far. */
export type Bout = { selected: Selected } & Record<Side, Finished[]>;

/** Runs of each side before a test is blamed. One that fails every other time is then blamed once in 256. */
const runsToBlame = 4;
/** A kernel that hangs at boot takes long to give up on. */
const bootsToBlame = 2;
/** Runs of each side on the wall clock, where a run is a round. */
const defaultRounds = 10;

const resultsOf = (runs: Finished[]): TestResult[] => runs.map(({ result }) => result);

export function changeOf({ base, patched }: Bout): Change | undefined {
  return changesBetween(resultsOf(base), resultsOf(patched))[0];
}

/** Whether a test differs, and another run could show that to be chance. What does not build will not the next time. */
export function inDoubt(bout: Bout): boolean {
  const { change } = changeOf(bout) ?? {};
  const last = bout.patched.at(-1);
  if (change !== 'broke' && change !== 'fixed') return false;
  if (last?.unbooted) return bout.patched.length < bootsToBlame;
  return last?.result.target !== undefined && bout.patched.length < runsToBlame;
}

/** Whether a test's metrics need another run to be compared. `rounds` is what the user asked for. */
export function needsRounds({ base, patched }: Bout, rounds?: number): boolean {
  const sides = [base, patched].map((runs) => pooledMetrics(resultsOf(runs)));
  const [first] = sides.flat();
  if (!first || sides.some((metrics) => metrics.length === 0)) return false;
  if (first.clock === 'wall') return patched.length < (rounds ?? (first.rehearsal ? 1 : defaultRounds));
  const wanted = rounds ?? fewestRounds;
  return patched.length < wanted && sides.flat().some((metric) => metric.samplesPerRound.length < wanted);
}

/**
 * Runs each test on both sides, and again for as long as `again` says. The sides strictly take turns: a drift
 * of the machine then reaches both, and on a runner no two runs of a test share a boot.
 */
export async function contest(
  bouts: Bout[],
  sides: Record<Side, Contender>,
  again: (bout: Bout) => boolean,
  context: BuildContext,
): Promise<void> {
  const upset = ({ base, patched }: Bout): boolean =>
    [...base, ...patched].some(({ result }) => result.status === 'error');
  for (let [turn, due] = [1, bouts]; due.length > 0; turn++) {
    const tests = counted(due.length, 'test');
    using _task = context.progress.task(
      turn === 1 ? `running ${tests} on both sides` : `run ${turn} of ${tests}, on both sides`,
    );
    if (due.some(({ patched }) => patched.at(-1)?.unbooted)) sides.patched.retry();
    for (const side of ['base', 'patched'] as const) {
      const behind = due.filter((bout) => bout[side].length < turn);
      const selected = behind.map((bout) => bout.selected);
      await execute(selected, sides[side], context, (finished, index) => behind[index]?.[side].push(finished));
    }
    due = due.filter((bout) => !upset(bout) && again(bout));
  }
}

/** The run that stands for a side in the results: the first that went wrong, or else the first, with the samples of all. */
export function standing(runs: Finished[]): Finished | undefined {
  const first = (status: TestResult['status']): Finished | undefined =>
    runs.find(({ result }) => result.status === status);
  const chosen = first('error') ?? first('fail') ?? runs[0];
  return chosen && { ...chosen, result: { ...chosen.result, metrics: pooledMetrics(resultsOf(runs)) } };
}
