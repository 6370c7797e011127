import type { TestResult } from './results.js';

export type Metric = TestResult['metrics'][number];
export type Params = Metric['params'];

/** Identifies a series of samples within its test. */
type SeriesName = Pick<Metric, 'metric' | 'params'>;

/** One value that a workload printed. */
export type Sample = Pick<Metric, 'metric' | 'params' | 'unit' | 'better'> & { value: number };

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

/** Equal for the same series, whatever the order of its parameters and whether a number came as text. */
export function seriesKey({ metric, params }: SeriesName): string {
  const names = Object.keys(params).sort();
  return JSON.stringify([metric, names.map((name) => [name, `${params[name]}`])]);
}

/** Parameters that came as text; a number becomes one where that loses nothing. */
export function typedParams(texts: Record<string, string>): Params {
  const typed = (text: string): string | number => (Number.isFinite(+text) && `${+text}` === text ? +text : text);
  return Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, typed(text)]));
}

/** A figure for people: whole from 1,000 up, and four digits below that. */
export function formatFigure(value: number): string {
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString('en-US', digits);
}

/** A difference for people. */
export const signed = (value: number): string => `${value > 0 ? '+' : ''}${formatFigure(value)}`;

/** Which clock a figure is from, in words. */
export function describeClock({ clock, rehearsal }: Pick<Metric, 'clock' | 'rehearsal'>): string {
  return clock === 'instructions' ? 'instruction clock' : rehearsal ? 'wall clock, rehearsal only' : 'wall clock';
}
