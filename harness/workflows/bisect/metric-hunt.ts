import { UsageError } from '../../base/errors.js';
import type { Progress } from '../../host/progress.js';
import { describeClock, formatFigure, formatSeries, type Metric, seriesKey } from '../../results/metric.js';
import { measures } from '../../run/engine/action.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { compare, fewestRounds, inTurn } from '../../stats/compare.js';
import { median } from '../../stats/summary.js';
import { inInstructions } from '../../stats/units.js';
import { checkEnd } from './failure-hunt.js';
import { abbreviate, type Ends } from './history.js';
import { type BisectStrategy, briefly, type Judgement, type Quarry, skipFor } from './hunt.js';
import type { Outcome, Subject } from './subject.js';

interface Shift extends Quarry {
  /** The series' key. */
  series: string;
  unit: string;
  /** Each end's median, where that repeats. Otherwise the ends are measured again beside each commit. */
  steady?: Record<keyof Ends, number>;
}

/** A series of one test. */
interface Watched {
  test: SelectedTest;
  metric: Metric;
  key: string;
}

/** After each of these rounds, the figures so far may settle the question. */
const looks = (repeat?: number): number[] =>
  repeat === undefined ? [fewestRounds, 2 * fewestRounds, 4 * fewestRounds] : [repeat];

/** Whether `--metric` means a series: its name, and then any of its parameters. */
function isMeant(text: string, { metric, params }: Metric): boolean {
  const words = `${text.trim()} `.startsWith(`${metric} `) ? text.trim().slice(metric.length).match(/\S+/g) : ['?'];
  return (words ?? []).every((word) => Object.entries(params).some((pair) => pair.join('=') === word));
}

/** A run's median of a series. A missed threshold does not spoil it; a finding does. */
function figureOf({ result }: Outcome, key: string): number | undefined {
  if (result.status === 'error' || result.findings.some(({ excused }) => !excused)) return undefined;
  return result.metrics.find((metric) => seriesKey(metric) === key)?.median;
}

const asRounds = (figures: number[]): number[][] => figures.map((figure) => [figure]);

/** Hunts the commit at which a metric goes from the good end's figure to the bad end's. */
export function metricHunt(
  subject: Subject,
  tests: readonly SelectedTest[],
  ends: Ends,
  { metric: asked, repeat }: { metric: string; repeat?: number },
  progress: Progress,
): BisectStrategy<Shift> {
  function figureAtEnd(end: keyof Ends, outcome: Outcome, key: string): number {
    checkEnd(end, ends[end], outcome);
    const figure = figureOf(outcome, key);
    if (figure !== undefined) return figure;
    throw new UsageError(`--${end} ${abbreviate(ends[end])} gives no figure for "${asked}": ${briefly(outcome)}`);
  }

  async function survey(): Promise<Watched[]> {
    const measuring = tests.filter(({ test }) => measures(test.steps));
    if (measuring.length === 0) throw new UsageError('--metric needs a test with a "measure" step');
    const outcomes = await subject(ends.bad, measuring);
    const all = outcomes.flatMap(({ result }, index) =>
      result.metrics.map((metric) => ({ test: measuring[index] as SelectedTest, metric, key: seriesKey(metric) })),
    );
    const watched = all.filter(({ metric }) => isMeant(asked, metric));
    if (watched.some(({ metric }) => metric.rehearsal && inInstructions(metric.unit) !== metric.unit))
      throw new UsageError(
        'wall time in a virtual machine says nothing of the code; give --clock instructions, or a bare-metal runner',
      );
    if (watched.length > 0) return watched;
    for (const outcome of outcomes) checkEnd('bad', ends.bad, outcome);
    const names = [...new Set(all.map(({ metric }) => formatSeries(metric)))].slice(0, 20);
    const found = names.length > 0 ? `it has: ${names.join('; ')}` : briefly(outcomes[0] as Outcome);
    throw new UsageError(`--bad ${abbreviate(ends.bad)} has no metric "${asked}"; ${found}`);
  }

  async function confirm(): Promise<Shift> {
    progress.note(`measuring the ends, ${abbreviate(ends.good)} and ${abbreviate(ends.bad)}, in turn`);
    const watched = (await survey()).map((it) => ({ ...it, good: [] as number[], bad: [] as number[] }));
    const running = [...new Set(watched.map(({ test }) => test))];
    const atBad = new Map<SelectedTest, Outcome>();
    for (let round = 0; ; round++) {
      for (const end of inTurn(['good', 'bad'] as const, round)) {
        const outcomes = await subject(ends[end], running);
        for (const it of watched) {
          const outcome = outcomes[running.indexOf(it.test)] as Outcome;
          it[end].push(figureAtEnd(end, outcome, it.key));
          if (end === 'bad') atBad.set(it.test, outcome);
        }
      }
      if (!looks(repeat).includes(round + 1)) continue;
      const sides = watched.map((it) => ({
        base: asRounds(it.good),
        changed: asRounds(it.bad),
        better: it.metric.better,
      }));
      const compared = compare(sides, 0).map((comparison, index) => ({
        ...comparison,
        ...(watched[index] as (typeof watched)[number]),
        share: Math.abs(comparison.changed / comparison.base - 1) || 0,
      }));
      const moved = compared.filter(({ verdict }) => verdict === 'slower' || verdict === 'faster');
      const [chosen] = (moved.length > 0 ? moved : compared).toSorted((a, b) => b.share - a.share);
      const { test, metric, key, base, changed, good, bad } = chosen as (typeof compared)[number];
      const shift = `${formatSeries(metric)} from ${formatFigure(base)} to ${formatFigure(changed)} ${metric.unit}`;
      if (moved.length === 0) {
        if (round + 1 !== looks(repeat).at(-1) && compared.some(({ verdict }) => verdict !== 'same')) continue;
        throw new UsageError(`the ends cannot be told apart in ${round + 1} rounds: ${shift}`);
      }
      if (moved.length > 1) progress.note(`${moved.length} series moved; taking the one that moved most`);
      const reason = (figure: number): string => `${formatFigure(figure)} ${metric.unit}`;
      return {
        test: test.id,
        description: `${test.suite.name} › ${test.test.name}: ${shift.trim()} (${describeClock(metric)})`,
        series: key,
        unit: metric.unit,
        steady:
          new Set(good).size === 1 && new Set(bad).size === 1 && metric.clock === 'instructions'
            ? { good: base, bad: changed }
            : undefined,
        ends: {
          good: { mark: 'good', reason: reason(base) },
          bad: { mark: 'bad', reason: reason(changed), evidence: atBad.get(test) },
        },
      };
    }
  }

  async function judge(commit: string, { test, series, unit, steady }: Shift): Promise<Judgement> {
    const selected = tests.filter(({ id }) => id === test);
    const runAt = async (at: string): Promise<Outcome> => (await subject(at, selected))[0] as Outcome;
    const figures = { here: [] as number[], good: [] as number[], bad: [] as number[] };
    let evidence: Outcome | undefined;
    for (let round = 0; ; round++) {
      for (const side of inTurn(['here', 'good', 'bad'] as const, round)) {
        if (side !== 'here') {
          figures[side].push(steady?.[side] ?? figureAtEnd(side, await runAt(ends[side]), series));
          continue;
        }
        evidence = await runAt(commit);
        const figure = figureOf(evidence, series);
        if (figure === undefined)
          return evidence.result.status === 'pass'
            ? { mark: 'skip', reason: 'it has no such metric' }
            : skipFor(evidence);
        figures.here.push(figure);
      }
      if (!looks(repeat).includes(round + 1)) continue;
      const [here, good, bad] = [median(figures.here), median(figures.good), median(figures.bad)];
      const reason = `${formatFigure(here)} ${unit}`;
      // From 0 at the good end's figure to 1 at the bad end's.
      const way = (here - good) / (bad - good);
      if (way < -1 || way > 2) return { mark: 'skip', reason: `another change: ${reason}, far from both ends` };
      const halfway = figures.good.map((figure, index) => (figure + (figures.bad[index] as number)) / 2);
      const better = bad > good ? 'lower' : 'higher';
      const [{ verdict } = {}] = compare([{ base: asRounds(halfway), changed: asRounds(figures.here), better }], 0);
      if (verdict === 'faster') return { mark: 'good', reason };
      if (verdict !== 'inconclusive') return { mark: 'bad', reason, evidence };
      if (round + 1 === looks(repeat).at(-1)) return { mark: 'skip', reason: `${reason} is no nearer to either end` };
    }
  }

  return { confirm, judge };
}
