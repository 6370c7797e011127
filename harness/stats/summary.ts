import { mean, medianAbsoluteDeviation, quantileSorted, standardDeviation } from 'simple-statistics';
import { type Interval, meanInterval, medianInterval } from './intervals.js';

/** The samples of one metric, by the round or boot that gave them. A round may have none. */
export type Rounds = readonly (readonly number[])[];

export interface Summary extends Record<'median' | 'min' | 'p5' | 'p25' | 'p75' | 'p95' | 'p99' | 'max', number> {
  /** The median's 95% confidence interval; absent with one round of fewer than six samples. */
  interval?: Interval;
  /** The median absolute deviation from the median. */
  mad: number;
}

const risk = 0.05;

const ascending = (values: readonly number[]): number[] => [...new Float64Array(values).sort()];

/** A percentile, from 0 to 100, of one or more values; between two of them it is interpolated. */
export function percentile(values: readonly number[], rank: number): number {
  return quantileSorted(ascending(values), rank / 100);
}

export const median = (values: readonly number[]): number => percentile(values, 50);

/** Samples within a round are correlated, so with several rounds only each round's median counts. */
function confidence(rounds: Rounds, sorted: number[], middle: number): Interval | undefined {
  const medians = ascending(rounds.filter((round) => round.length > 0).map(median));
  if (medians.length === 1) return medianInterval(sorted, risk);
  const [low, high] = medianInterval(medians, risk) ?? meanInterval(medians, risk);
  return [Math.min(low, middle), Math.max(high, middle)];
}

/** Summarises one or more samples, without dropping outliers. */
export function summarise(rounds: Rounds): Summary {
  const sorted = ascending(rounds.flat());
  const at = (rank: number): number => quantileSorted(sorted, rank / 100);
  return {
    median: at(50),
    interval: confidence(rounds, sorted, at(50)),
    min: at(0),
    p5: at(5),
    p25: at(25),
    p75: at(75),
    p95: at(95),
    p99: at(99),
    max: at(100),
    mad: medianAbsoluteDeviation(sorted),
  };
}

/** The mean of the samples within two standard deviations of the mean, and how many were not. */
export function twoSigmaMean(samples: number[]): { mean: number; dropped: number } {
  const [centre, reach] = [mean(samples), 2 * standardDeviation(samples)];
  const kept = reach === 0 ? samples : samples.filter((sample) => Math.abs(sample - centre) <= reach);
  return { mean: mean(kept), dropped: samples.length - kept.length };
}
