import type { Clock } from '../spec/suite/clock.js';
import type { Better } from '../stats/compare.js';
import type { Summary } from '../stats/summary.js';

export type Params = Record<string, string | number | boolean>;

/** What tells one series of samples from the others of its test. */
export interface SeriesName {
  metric: string;
  params: Params;
}

/** One figure, as a workload printed it. */
export interface Sample extends SeriesName {
  unit: string;
  better: Better;
  value: number;
}

/** One entry of a test's `metrics` in results.json. */
export interface Metric extends SeriesName, Summary {
  unit: string;
  clock: Clock;
  /** Wall time in an emulator or a guest of a shared host, which says nothing of the code. */
  rehearsal: boolean;
  better: Better;
  /** The step's `effect`, as a share, if it names one. */
  effect?: number;
  /** With `estimator: two-sigma`. */
  twoSigma?: { mean: number; dropped: number };
  samplesPerRound: number[];
  /** All of them, in the order taken. */
  samples: number[];
}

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
