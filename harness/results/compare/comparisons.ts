import { groupBy } from '../../base/group-by.js';
import { compare } from '../../stats/compare.js';
import { summarise } from '../../stats/summary.js';
import { type Metric, seriesKey } from '../metric.js';
import type { MetricComparison, TestResult } from '../results.js';
import { testKey } from './changes.js';

function roundsOf({ samplesPerRound, samples }: Pick<Metric, 'samplesPerRound' | 'samples'>): number[][] {
  let taken = 0;
  return samplesPerRound.map((count) => {
    taken += count;
    return samples.slice(taken - count, taken);
  });
}

/**
 * Pools the metrics of several runs of one test. On the wall clock each run becomes one round, because the samples of
 * one boot are correlated. Instruction counts do not depend on the boot, so they keep their rounds.
 */
export function pooledMetrics(runs: readonly TestResult[]): Metric[] {
  if (runs.length <= 1) return runs[0]?.metrics ?? [];
  const keyed = runs.map(({ metrics }) => new Map(metrics.map((metric) => [seriesKey(metric), metric])));
  return [...new Map(keyed.flatMap((run) => [...run]))].map(([key, metric]) => {
    const taken = keyed.map((run) => run.get(key) ?? { samplesPerRound: [], samples: [] });
    const rounds = metric.clock === 'wall' ? taken.map(({ samples }) => samples) : taken.flatMap(roundsOf);
    const pooled = { samplesPerRound: rounds.map((round) => round.length), samples: rounds.flat() };
    return { ...metric, ...summarise(rounds), ...pooled, twoSigma: undefined };
  });
}

const comparable = (metric: Metric): string =>
  JSON.stringify([seriesKey(metric), metric.unit, metric.clock, metric.better]);

/**
 * Compares every series that a test has on both sides. Either list may hold several runs of a test. The confidence
 * level applies to all verdicts together, so pass all results in one call. A rehearsal gets no verdict.
 */
export function comparisonsBetween(base: readonly TestResult[], patched: readonly TestResult[]): MetricComparison[] {
  const before = groupBy(base, testKey);
  const pairs = [...groupBy(patched, testKey)].flatMap(([key, runs]) => {
    const others = new Map(pooledMetrics(before.get(key) ?? []).map((metric) => [comparable(metric), metric]));
    return pooledMetrics(runs).flatMap((metric) => {
      const other = others.get(comparable(metric));
      return other ? [{ test: runs[0] as TestResult, metric, other }] : [];
    });
  });
  const compared = compare(
    pairs.map(({ metric, other }) => ({ ...metric, base: roundsOf(other), changed: roundsOf(metric) })),
  );
  return pairs.map(({ test: { id, suite, name, cell }, metric: it, other }, index) => {
    const { base, changed, interval, verdict } = compared[index] as (typeof compared)[number];
    const { metric, params, unit, clock, better } = it;
    const rehearsal = it.rehearsal || other.rehearsal;
    return {
      ...{ id, suite, name, cell, metric, params, unit, clock, rehearsal, better },
      base,
      patched: changed,
      interval,
      rounds: Math.min(it.samplesPerRound.length, other.samplesPerRound.length),
      verdict: rehearsal ? 'inconclusive' : verdict,
    };
  });
}
