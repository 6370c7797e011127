import { UsageError } from '../../base/errors.js';
import type { Progress } from '../../host/progress.js';
import { describeClock, formatFigure, formatSeries, type Metric, seriesKey } from '../../results/metric.js';
import { unexcused } from '../../results/results.js';
import { measures } from '../../run/engine/action.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { compare } from '../../stats/compare.js';
import { measurementBatches } from '../../stats/reruns.js';
import { median } from '../../stats/summary.js';
import { inInstructions } from '../../stats/units.js';
import type { CommitRun, CommitTester } from './commit-tester.js';
import { abbreviate, type Ends } from './history.js';
import { type BisectStrategy, type CommitVerdict, checkEnd, type Regression, skipFor, whyFailed } from './strategy.js';

interface MetricShift extends Regression {
  /** The `seriesKey` of the metric. */
  series: string;
  unit: string;
  /** Each end's median, if it repeats exactly. Otherwise the ends are measured again beside each commit. */
  steady?: Record<keyof Ends, number>;
}

/** A series that `--metric` matches, and the test that measures it. */
interface Candidate {
  test: SelectedTest;
  metric: Metric;
  key: string;
}

/** Whether the text of `--metric` matches a series. The text is a name, followed by any of the parameters. */
function isMeant(text: string, { metric, params }: Metric): boolean {
  const words = `${text.trim()} `.startsWith(`${metric} `) ? text.trim().slice(metric.length).match(/\S+/g) : ['?'];
  return (words ?? []).every((word) => Object.entries(params).some((pair) => pair.join('=') === word));
}

/** A run's median for a series. It is still valid after a missed threshold, but not after a finding. */
function figureOf({ result }: CommitRun, key: string): number | undefined {
  if (result.status === 'error' || unexcused(result).length > 0) return undefined;
  return result.metrics.find((metric) => seriesKey(metric) === key)?.median;
}

const asRounds = (figures: number[]): number[][] => figures.map((figure) => [figure]);

/** Searches for the commit at which a metric moves from the good end's figure to the bad end's. */
export function metricStrategy(
  testAt: CommitTester,
  tests: readonly SelectedTest[],
  ends: Ends,
  { metric: asked, repeat }: { metric: string; repeat?: number },
  progress: Progress,
): BisectStrategy<MetricShift> {
  function figureAtEnd(end: keyof Ends, run: CommitRun, key: string): number {
    checkEnd(end, ends[end], run);
    const figure = figureOf(run, key);
    if (figure !== undefined) return figure;
    throw new UsageError(`--${end} ${abbreviate(ends[end])} gives no figure for "${asked}": ${whyFailed(run)}`);
  }

  async function findCandidates(): Promise<Candidate[]> {
    const measuring = tests.filter(({ test }) => measures(test.steps));
    if (measuring.length === 0) throw new UsageError('--metric needs a test with a "measure" step');
    const results = await testAt(ends.bad, measuring);
    const all = results.flatMap(({ result }, index) =>
      result.metrics.map((metric) => ({ test: measuring[index] as SelectedTest, metric, key: seriesKey(metric) })),
    );
    const candidates = all.filter(({ metric }) => isMeant(asked, metric));
    if (candidates.some(({ metric }) => metric.rehearsal && inInstructions(metric.unit) !== metric.unit))
      throw new UsageError(
        'wall time in a virtual machine says nothing of the code; give --clock instructions, or a bare-metal runner',
      );
    if (candidates.length > 0) return candidates;
    for (const run of results) checkEnd('bad', ends.bad, run);
    const names = [...new Set(all.map(({ metric }) => formatSeries(metric)))].slice(0, 20);
    const found = names.length > 0 ? `it has: ${names.join('; ')}` : whyFailed(results[0] as CommitRun);
    throw new UsageError(`--bad ${abbreviate(ends.bad)} has no metric "${asked}"; ${found}`);
  }

  async function confirm(): Promise<MetricShift> {
    progress.note(`measuring the ends, ${abbreviate(ends.good)} and ${abbreviate(ends.bad)}, in turn`);
    const candidates = (await findCandidates()).map((it) => ({ ...it, good: [] as number[], bad: [] as number[] }));
    const running = [...new Set(candidates.map(({ test }) => test))];
    const atBad = new Map<SelectedTest, CommitRun>();
    let failure = '';
    for (const batch of measurementBatches(['good', 'bad'] as const, repeat)) {
      for (const end of batch) {
        const results = await testAt(ends[end], running);
        for (const it of candidates) {
          const run = results[running.indexOf(it.test)] as CommitRun;
          it[end].push(figureAtEnd(end, run, it.key));
          if (end === 'bad') atBad.set(it.test, run);
        }
      }
      const sides = candidates.map((it) => ({
        base: asRounds(it.good),
        changed: asRounds(it.bad),
        better: it.metric.better,
      }));
      const compared = compare(sides, 0).map((comparison, index) => ({
        ...comparison,
        ...(candidates[index] as (typeof candidates)[number]),
        share: Math.abs(comparison.changed / comparison.base - 1) || 0,
      }));
      const moved = compared.filter(({ verdict }) => verdict === 'slower' || verdict === 'faster');
      const [chosen] = (moved.length > 0 ? moved : compared).toSorted((a, b) => b.share - a.share);
      const { test, metric, key, base, changed, good, bad } = chosen as (typeof compared)[number];
      const shift = `${formatSeries(metric)} from ${formatFigure(base)} to ${formatFigure(changed)} ${metric.unit}`;
      if (moved.length === 0) {
        failure = `the ends cannot be told apart in ${good.length} rounds: ${shift}`;
        if (compared.every(({ verdict }) => verdict === 'same')) break;
        continue;
      }
      if (moved.length > 1) progress.note(`${moved.length} series moved; taking the one that moved most`);
      const repeatsExactly = new Set(good).size === 1 && new Set(bad).size === 1 && metric.clock === 'instructions';
      const reason = (figure: number): string => `${formatFigure(figure)} ${metric.unit}`;
      return {
        test: test.id,
        description: `${test.suite.name} › ${test.test.name}: ${shift.trim()} (${describeClock(metric)})`,
        series: key,
        unit: metric.unit,
        steady: repeatsExactly ? { good: base, bad: changed } : undefined,
        ends: {
          good: { mark: 'good', reason: reason(base) },
          bad: { mark: 'bad', reason: reason(changed), evidence: atBad.get(test) },
        },
      };
    }
    throw new UsageError(failure);
  }

  async function judge(commit: string, { test, series, unit, steady }: MetricShift): Promise<CommitVerdict> {
    const selected = tests.filter(({ id }) => id === test);
    const runAt = async (at: string): Promise<CommitRun> => (await testAt(at, selected))[0] as CommitRun;
    const figures = { here: [] as number[], good: [] as number[], bad: [] as number[] };
    let evidence: CommitRun | undefined;
    let reason = '';
    for (const batch of measurementBatches(['here', 'good', 'bad'] as const, repeat)) {
      for (const side of batch) {
        if (side !== 'here') {
          figures[side].push(steady?.[side] ?? figureAtEnd(side, await runAt(ends[side]), series));
          continue;
        }
        evidence = await runAt(commit);
        const figure = figureOf(evidence, series);
        if (figure === undefined && evidence.result.status !== 'pass') return skipFor(evidence);
        if (figure === undefined) return { mark: 'skip', reason: 'it has no such metric' };
        figures.here.push(figure);
      }
      const [here, good, bad] = [median(figures.here), median(figures.good), median(figures.bad)];
      reason = `${formatFigure(here)} ${unit}`;
      // From 0 at the good end's figure to 1 at the bad end's.
      const way = (here - good) / (bad - good);
      if (way < -1 || way > 2) return { mark: 'skip', reason: `another change: ${reason}, far from both ends` };
      const halfway = figures.good.map((figure, index) => (figure + (figures.bad[index] as number)) / 2);
      const better = bad > good ? 'lower' : 'higher';
      const [{ verdict } = {}] = compare([{ base: asRounds(halfway), changed: asRounds(figures.here), better }], 0);
      if (verdict === 'faster') return { mark: 'good', reason };
      if (verdict !== 'inconclusive') return { mark: 'bad', reason, evidence };
    }
    return { mark: 'skip', reason: `${reason} is no nearer to either end` };
  }

  return { confirm, judge };
}
