import type { TestResult } from './results.js';

export type Metric = TestResult['metrics'][number];
export type Params = Metric['params'];

/** Identifies a series of samples within its test. */
type SeriesName = Pick<Metric, 'metric' | 'params'>;

/** One value that a workload printed. */
export type MetricSample = Pick<Metric, 'metric' | 'params' | 'unit' | 'better'> & { value: number };

/** `k=10 mode=limbs`. */
export function formatParams(params: Params): string {
  return Object.entries(params)
    .map((pair) => pair.join('='))
    .join(' ');
}

/** `kernel k=10 mode=limbs`. */
export function formatSeries({ metric, params }: SeriesName): string {
  return `${metric} ${formatParams(params)}`.trimEnd();
}

/** Identifies a series, regardless of the order of its parameters and of whether a number is a string. */
export function seriesKey({ metric, params }: SeriesName): string {
  const names = Object.keys(params).sort();
  return JSON.stringify([metric, names.map((name) => [name, `${params[name]}`])]);
}

/** Converts each parameter to a number if the conversion loses nothing. */
export function typedParams(texts: Record<string, string>): Params {
  const typed = (text: string): string | number => (Number.isFinite(+text) && `${+text}` === text ? +text : text);
  return Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, typed(text)]));
}

/** Rounds to an integer from 1,000 up, and to four significant digits below that. */
export function formatFigure(value: number): string {
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString('en-US', digits);
}

export const formatSigned = (value: number): string => `${value > 0 ? '+' : ''}${formatFigure(value)}`;

export function describeClock({ clock, rehearsal }: Pick<Metric, 'clock' | 'rehearsal'>): string {
  return clock === 'instructions' ? 'instruction clock' : rehearsal ? 'wall clock, rehearsal only' : 'wall clock';
}
