import {
  describeClock,
  formatFigure,
  formatParams,
  formatSeries,
  formatSigned,
  seriesKey,
} from '../../../results/metric.js';
import type { Note } from '../../../results/notes.js';
import { type Comparison, compare, fewestRounds } from '../../../stats/compare.js';
import { percentile, twoSigmaMean } from '../../../stats/summary.js';
import { dependsOnSpeed } from '../../../stats/units.js';
import type { Measurements, SampleSeries } from './measurements.js';
import type { Threshold } from './threshold.js';

/** A threshold, one series that it covers, and the base series to compare with. */
interface Check {
  threshold: Threshold;
  series: SampleSeries;
  base?: SampleSeries;
}

interface Assessment {
  failures: string[];
  notes: Note[];
}

/** Returns a threshold's checks, or why there are none. A threshold that covers no series must not pass. */
function checksOf(threshold: Threshold, all: SampleSeries[]): Check[] | string {
  const { metric, params, against } = threshold;
  const byKey = new Map(all.map((series) => [seriesKey(series), series]));
  const has = (series: SampleSeries, wanted: Record<string, string>): boolean =>
    Object.entries(wanted).every(([name, value]) => name in series.params && `${series.params[name]}` === value);
  const covered = all.filter((it) => it.metric === metric && has(it, params) && !(against && has(it, against)));
  if (covered.length === 0) {
    const taken = `${all.slice(0, 5).map(formatSeries).join('; ')}${all.length > 5 ? '; …' : ''}`;
    return `there is no sample of ${formatSeries(threshold)}${against ? ' to compare' : ''}; the test has ${taken}`;
  }
  const checks: Check[] = [];
  for (const series of covered) {
    const wanted = against && { metric, params: { ...series.params, ...against } };
    const base = wanted && byKey.get(seriesKey(wanted));
    if (wanted && !base) return `there is no sample of ${formatSeries(wanted)} to compare with`;
    if (base && (base.unit !== series.unit || base.better !== series.better))
      return `${formatSeries(series)} and ${formatSeries(base)} differ in "unit" or "better"`;
    checks.push({ threshold, series, base });
  }
  return checks;
}

const maxNotes = 4;

/** Returns a description of the measured value, and each expectation that it misses. */
function evaluate({ threshold, series, base }: Check, unit: string, comparison?: Comparison): [string, string[]] {
  const { percentile: rank, min, max, verdict, against = {} } = threshold;
  const twoSigma = rank === undefined && series.owner.estimator === 'two-sigma';
  const estimate = ({ rounds }: SampleSeries): number =>
    twoSigma ? twoSigmaMean(rounds.flat()).mean : percentile(rounds.flat(), rank ?? 50);
  const name = twoSigma ? 'the two-sigma mean' : rank === undefined ? 'the median' : `percentile ${rank}`;
  const from = base ? estimate(base) : 0;
  const value = estimate(series) - from;
  const percent = value === 0 ? 0 : (100 * value) / Math.abs(from);

  const amount = `${base ? formatSigned(value) : formatFigure(value)} ${unit}`.trimEnd();
  let found = `${formatSeries(series)}: ${name} is ${amount}`;
  if (base) found += `${from === 0 ? '' : ` (${formatSigned(percent)}%)`} against ${formatParams(against)}`;
  if (comparison) {
    const range = comparison.interval?.map(formatSigned).join(' to ');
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

/** A threshold with `clock: wall` declares that its metric depends on real time, whatever the unit. */
const needsRealClock = ({ threshold, series }: Check): boolean => threshold.clock === 'wall' || dependsOnSpeed(series);

/**
 * Checks a test's samples against a step's thresholds. A rehearsal skips the thresholds that depend on real time, but
 * each of them must still cover a series.
 */
export function assess(thresholds: Threshold[], measurements: Measurements, effect?: number): Assessment {
  const own = thresholds.filter(({ clock = measurements.clock }) => clock === measurements.clock);
  const resolved = own.map((threshold) => checksOf(threshold, measurements.series));
  const failures = resolved.filter((it) => typeof it === 'string');
  const all = resolved.flatMap((it) => (typeof it === 'string' ? [] : it));
  const checks = all.filter((it) => !measurements.rehearsal || !needsRealClock(it));

  const notes: Note[] = [];
  if (checks.length < all.length) {
    const names = [...new Set(all.filter(needsRealClock).map(({ series }) => series.metric))].join(', ');
    const text = `this is a rehearsal, so the thresholds on ${names} were not judged; --clock instructions or a runner judges them`;
    notes.push({ code: 'unchecked', text });
  }
  const others = thresholds.length - own.length;
  if (others > 0) notes.push(`thresholds for the other clock, and so not judged: ${others}`);
  const compared = checks.filter(({ threshold }) => threshold.verdict);
  const comparisons = compare(
    compared.map(({ series, base }) => ({ base: base?.rounds ?? [], changed: series.rounds, better: series.better })),
    effect,
  );
  const passed: string[] = [];
  for (const it of checks) {
    const [found, wanted] = evaluate(it, measurements.unitOf(it.series), comparisons[compared.indexOf(it)]);
    const clock = needsRealClock(it) ? ` (${describeClock(measurements)})` : '';
    if (wanted.length > 0) failures.push(`${found}, expected ${wanted.join(' and ')}${clock}`);
    else if (it.base) passed.push(found);
  }
  const left = passed.length > maxNotes ? [`${passed.length - maxNotes} more comparisons came out as expected`] : [];
  return { failures, notes: [...notes, ...passed.slice(0, maxNotes), ...left] };
}
