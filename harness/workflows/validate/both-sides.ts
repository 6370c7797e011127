import { counted } from '../../base/counted.js';
import type { BuildContext } from '../../build/context.js';
import { changesBetween } from '../../results/compare/changes.js';
import { pooledMetrics } from '../../results/compare/comparisons.js';
import { type Incident, incidentsOf, newIncidents, sightings } from '../../results/compare/incidents.js';
import type { Change, Side, TestResult } from '../../results/results.js';
import { execute } from '../../run/engine/execute.js';
import type { FinishedTest } from '../../run/engine/tester.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { bootsToGiveUp, mayBeChance, roundsToCompare } from '../../stats/reruns.js';
import type { KernelVariant } from './kernel-variant.js';

/** A test and its runs so far. */
export type TestPair = { selected: SelectedTest } & Record<Side, FinishedTest[]>;

const resultsOf = (runs: FinishedTest[]): TestResult[] => runs.map(({ result }) => result);

/** Classifies each test. The tests are judged together, because one test's base runs may excuse another test. */
export function changesOf(pairs: TestPair[]): Change[] {
  const on = (side: Side): TestResult[] => pairs.flatMap((pair) => resultsOf(pair[side]));
  return changesBetween(on('base'), on('patched'));
}

/** The incidents that a test has had with the series, and so far never on the base. */
export function newInPatched({ base, patched }: TestPair): Incident[] {
  return newIncidents(resultsOf(patched), resultsOf(base).flatMap(incidentsOf));
}

/** Whether more runs of the base might yet show an incident that only the series has shown. */
function baseMayYetShow(incident: Incident, { base, patched }: TestPair): boolean {
  if (base.every(({ result }) => !result.target)) return false;
  if (patched.every(({ unbooted }) => unbooted) && patched.length >= bootsToGiveUp) return false;
  return mayBeChance(sightings(incident, resultsOf(patched)), patched.length, base.length);
}

/** Whether the sides of a test differ in a way that may be chance. A failed build is never retried. */
export function needsRerun(pair: TestPair, all: TestPair[]): boolean {
  const incidents = newInPatched(pair);
  // All tests that share a boot have that boot's incidents, so only the first of them is rerun.
  const firstWith = ({ key }: Incident): TestPair | undefined =>
    all.find((other) => newInPatched(other).some((it) => it.key === key));
  const own = incidents.filter((incident) => !incident.inSetUp || firstWith(incident) === pair);
  if (incidents.length > 0) return own.length > 0 && own.every((incident) => baseMayYetShow(incident, pair));
  const { change } = changesOf([pair])[0] ?? {};
  const started = pair.patched.at(-1)?.result.target !== undefined;
  const runs = pair.patched.length;
  return (change === 'broke' || change === 'fixed') && started && mayBeChance(runs, runs, runs);
}

/** Whether a test's metrics need another run to be compared. `rounds` is what the user asked for. */
export function needsRounds({ base, patched }: TestPair, rounds?: number): boolean {
  const sides = [base, patched].map((runs) => pooledMetrics(resultsOf(runs)));
  const [first] = sides.flat();
  if (!first || sides.some((metrics) => metrics.length === 0)) return false;
  const wanted = rounds ?? roundsToCompare(first);
  // On the wall clock a whole run is one round. On the instruction clock a run may bring several.
  const tooFew = first.clock === 'wall' || sides.flat().some((metric) => metric.samplesPerRound.length < wanted);
  return tooFew && patched.length < wanted;
}

const hasIncidentInSetUp = (pair: TestPair): boolean => newInPatched(pair).some(({ inSetUp }) => inSetUp);

/**
 * Runs each test on both sides, and repeats it while `again` says so. The sides strictly take turns, so that a
 * machine's drift affects both, and no two runs of a test share a boot on a runner.
 */
export async function runBothSides(
  pairs: TestPair[],
  sides: Record<Side, KernelVariant>,
  again: (pair: TestPair) => boolean,
  context: BuildContext,
): Promise<void> {
  const errored = ({ base, patched }: TestPair): boolean =>
    [...base, ...patched].some(({ result }) => result.status === 'error');
  for (let [turn, due] = [1, pairs]; due.length > 0; turn++) {
    const tests = counted(due.length, 'test');
    using _task = context.progress.task(
      turn === 1 ? `running ${tests} on both sides` : `run ${turn} of ${tests}, on both sides`,
    );
    if (due.some(({ patched }) => patched.at(-1)?.unbooted)) sides.patched.retry();
    for (const pair of due.filter(hasIncidentInSetUp))
      for (const side of Object.values(sides)) side.useFreshBootsFor(pair.selected);
    for (const side of ['base', 'patched'] as const) {
      const behind = due.filter((pair) => pair[side].length < turn);
      const selected = behind.map((pair) => pair.selected);
      await execute(selected, sides[side], context, (finished, index) => behind[index]?.[side].push(finished));
    }
    due = due.filter((pair) => !errored(pair) && again(pair));
  }
}

/**
 * Picks the run that represents a side in the results, and gives it the samples of all runs. An error comes first, then
 * an incident that the other side lacks, then any failure.
 */
export function representativeRun(pair: TestPair, side: Side): FinishedTest | undefined {
  const runs = pair[side];
  const first = (status: TestResult['status']): FinishedTest | undefined =>
    runs.find(({ result }) => result.status === status);
  const [incident] = side === 'patched' ? newInPatched(pair) : newIncidents(resultsOf(runs), []);
  const withIncident = incident && runs.find(({ result }) => sightings(incident, [result]) > 0);
  const chosen = first('error') ?? withIncident ?? first('fail') ?? runs[0];
  return chosen && { ...chosen, result: { ...chosen.result, metrics: pooledMetrics(resultsOf(runs)) } };
}
