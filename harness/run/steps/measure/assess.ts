import { describeClock, formatFigure, formatParams, formatSeries, seriesKey, signed } from '../../../results/metric.js';
import type { Note } from '../../../results/notes.js';
import { type Comparison, compare, fewestRounds } from '../../../stats/compare.js';
import { percentile, twoSigmaMean } from '../../../stats/summary.js';
import { dependsOnSpeed } from '../../../stats/units.js';
import type { Measurements, Series } from './measurements.js';
import type { Threshold } from './threshold.js';

/** A threshold with one series that it covers, and the series that it holds that one against. */
interface Case {
  threshold: Threshold;
  series: Series;
  base?: Series;
}

export interface Assessment {
  failures: string[];
  notes: Note[];
}

/** The cases of a threshold, or why it has none: a threshold that covers nothing must not pass. */
function casesOf(threshold: Threshold, all: Series[]): Case[] | string {
  const { metric, params, against } = threshold;
  const byKey = new Map(all.map((series) => [seriesKey(series), series]));
  const has = (series: Series, wanted: Record<string, string>): boolean =>
    Object.entries(wanted).every(([name, value]) => name in series.params && `${series.params[name]}` === value);
  const covered = all.filter((it) => it.metric === metric && has(it, params) && !(against && has(it, against)));
  if (covered.length === 0) {
    const taken = `${all.slice(0, 5).map(formatSeries).join('; ')}${all.length > 5 ? '; …' : ''}`;
    return `there is no sample of ${formatSeries(threshold)}${against ? ' to compare' : ''}; the test has ${taken}`;
  }
  const cases: Case[] = [];
  for (const series of covered) {
    const wanted = against && { metric, params: { ...series.params, ...against } };
    const base = wanted && byKey.get(seriesKey(wanted));
    if (wanted && !base) return `there is no sample of ${formatSeries(wanted)} to compare with`;
    if (base && (base.unit !== series.unit || base.better !== series.better))
      return `${formatSeries(series)} and ${formatSeries(base)} differ in "unit" or "better"`;
    cases.push({ threshold, series, base });
  }
  return cases;
}

const mostNotes = 4;

/** What was found, in words, and each way in which it is not what was expected. */
function weigh({ threshold, series, base }: Case, unit: string, comparison?: Comparison): [string, string[]] {
  const { percentile: rank, min, max, verdict, against = {} } = threshold;
  const twoSigma = rank === undefined && series.taker.estimator === 'two-sigma';
  const estimate = ({ rounds }: Series): number =>
    twoSigma ? twoSigmaMean(rounds.flat()).mean : percentile(rounds.flat(), rank ?? 50);
  const name = twoSigma ? 'the two-sigma mean' : rank === undefined ? 'the median' : `percentile ${rank}`;
  const from = base ? estimate(base) : 0;
  const value = estimate(series) - from;
  const percent = value === 0 ? 0 : (100 * value) / Math.abs(from);

  const amount = `${base ? signed(value) : formatFigure(value)} ${unit}`.trimEnd();
  let found = `${formatSeries(series)}: ${name} is ${amount}`;
  if (base) found += `${from === 0 ? '' : ` (${signed(percent)}%)`} against ${formatParams(against)}`;
  if (comparison) {
    const range = comparison.interval?.map(signed).join(' to ');
    const why = range ? `round by round, ${range}` : `fewer than ${fewestRounds} rounds have both`;
    found += `: ${comparison.verdict} (${why})`;
  }
  const wanted = [
    min && (min.percent ? percent : value) < min.amount && `at least ${min.amount}${min.percent ? '%' : ''}`,
    max && (max.percent ? percent : value) > max.amount && `at most ${max.amount}${max.percent ? '%' : ''}`,
    comparison && !verdict?.includes(comparison.verdict) && verdict?.join(' or '),
  ];
  return [found, wanted.filter((it) => typeof it === 'string')];
}

/** An entry that names the wall clock says that its metric depends on it, whatever the unit. */
const needsRealClock = ({ threshold, series }: Case): boolean => threshold.clock === 'wall' || dependsOnSpeed(series);

/** Holds a test's samples against a step's thresholds. A rehearsal judges none on a time, but each must still name a series. */
export function assess(thresholds: Threshold[], measurements: Measurements, effect?: number): Assessment {
  const own = thresholds.filter(({ clock = measurements.clock }) => clock === measurements.clock);
  const resolved = own.map((threshold) => casesOf(threshold, measurements.series));
  const failures = resolved.filter((it) => typeof it === 'string');
  const all = resolved.flatMap((it) => (typeof it === 'string' ? [] : it));
  const cases = all.filter((it) => !measurements.rehearsal || !needsRealClock(it));

  const notes: Note[] = [];
  if (cases.length < all.length) {
    const names = [...new Set(all.filter(needsRealClock).map(({ series }) => series.metric))].join(', ');
    const text = `this is a rehearsal, so the thresholds on ${names} were not judged; --clock instructions or a runner judges them`;
    notes.push({ code: 'unchecked', text });
  }
  const others = thresholds.length - own.length;
  if (others > 0) notes.push(`thresholds for the other clock, and so not judged: ${others}`);
  const compared = cases.filter(({ threshold }) => threshold.verdict);
  const comparisons = compare(
    compared.map(({ series, base }) => ({ base: base?.rounds ?? [], changed: series.rounds, better: series.better })),
    effect,
  );
  const held: string[] = [];
  for (const it of cases) {
    const [found, wanted] = weigh(it, measurements.unitOf(it.series), comparisons[compared.indexOf(it)]);
    const clock = needsRealClock(it) ? ` (${describeClock(measurements)})` : '';
    if (wanted.length > 0) failures.push(`${found}, expected ${wanted.join(' and ')}${clock}`);
    else if (it.base) held.push(found);
  }
  const left = held.length > mostNotes ? [`${held.length - mostNotes} more comparisons came out as expected`] : [];
  return { failures, notes: [...notes, ...held.slice(0, mostNotes), ...left] };
}
