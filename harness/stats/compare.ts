import { type Interval, meanInterval } from './intervals.js';
import { median, type Rounds } from './summary.js';

export type Better = 'lower' | 'higher';
export type MetricVerdict = 'faster' | 'slower' | 'same' | 'inconclusive';

/** One metric on two sides. Rounds with the same index were measured back to back. */
export interface Sides {
  base: Rounds;
  changed: Rounds;
  better: Better;
  /** Overrides the smallest relative change that gets a verdict. */
  effect?: number;
}

export interface Comparison {
  /** The medians of each side's samples. */
  base: number;
  changed: number;
  /** The confidence interval of the mean of `changed` minus `base`. Undefined with too few rounds. */
  interval?: Interval;
  verdict: MetricVerdict;
}

/** With fewer rounds, a coarse clock too often gives the same difference in every round by chance. */
export const fewestRounds = 5;

/** The default for the smallest change that gets a verdict, as a fraction of the base. */
const defaultEffect = 0.01;

/** The accepted chance that any interval in a set of comparisons misses the true value. */
const risk = 0.01;

/** The order in which to take the sides in a round, counted from 0: AB, BA, AB..., so that a steady drift cancels. */
export function inTurn<Side>(sides: readonly Side[], round: number): readonly Side[] {
  return round % 2 === 0 ? sides : sides.toReversed();
}

function verdictOf([low, high]: Interval, margin: number, better: Better): MetricVerdict {
  if (low >= -margin && high <= margin) return 'same';
  if ((low <= 0 && high >= 0) || Math.abs(low + high) / 2 <= margin) return 'inconclusive';
  return low > 0 === (better === 'lower') ? 'slower' : 'faster';
}

/**
 * Compares each metric by the differences between its sides' medians, round by round. The intervals have a Bonferroni
 * correction, so pass all the metrics that are judged together in one call.
 */
export function compare(metrics: readonly Sides[], usualEffect = defaultEffect): Comparison[] {
  return metrics.map(({ base, changed, better, effect = usualEffect }) => {
    const medians = { base: median(base.flat()), changed: median(changed.flat()) };
    const differences = base.flatMap((round, index) => {
      const other = changed[index];
      return round.length > 0 && other?.length ? [median(other) - median(round)] : [];
    });
    if (differences.length < fewestRounds) return { ...medians, verdict: 'inconclusive' };
    const interval = meanInterval(differences, risk / metrics.length);
    return { ...medians, interval, verdict: verdictOf(interval, effect * Math.abs(medians.base), better) };
  });
}
