import jStat from 'jstat';
import { mean, sampleStandardDeviation } from 'simple-statistics';

/** The bounds of a confidence interval. */
export type Interval = [low: number, high: number];

/** Student's interval for the mean of two or more values. `risk` is the chance that it misses. */
export function meanInterval(values: number[], risk: number): Interval {
  const error = sampleStandardDeviation(values) / Math.sqrt(values.length);
  const [centre, reach] = [mean(values), jStat.studentt.inv(1 - risk / 2, values.length - 1) * error];
  return [centre - reach, centre + reach];
}

/** The chance that fewer than `rank` of `count` values lie below the true median. */
const chanceBelow = (rank: number, count: number): number => jStat.ibeta(0.5, count - rank + 1, rank);

/** A distribution-free confidence interval for the median. Undefined if there are too few values. */
export function medianInterval(sorted: readonly number[], risk: number): Interval | undefined {
  const count = sorted.length;
  // Starting a standard deviation from the middle keeps to where the beta function converges quickly.
  let rank = Math.floor((count - Math.sqrt(count)) / 2);
  while (rank > 0 && 2 * chanceBelow(rank, count) > risk) rank--;
  return rank > 0 ? [sorted[rank - 1] as number, sorted[count - rank] as number] : undefined;
}
