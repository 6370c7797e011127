import * as z from 'zod';
import { clocks } from '../../spec/suite/clock.js';
import { flag, number, object, text } from './fields.js';

export const interval = z.tuple([number, number]);

/** The keys that say what a metric measures. */
export const metricIdentity = {
  metric: text,
  params: z.record(text, z.union([text, number, flag])),
  unit: text,
  clock: z.enum(clocks),
  /** True for wall time in an emulator or in a guest on a shared host, which is too noisy to judge code by. */
  rehearsal: flag,
  better: z.enum(['lower', 'higher']),
};

export const metricSchema = object({
  ...metricIdentity,
  // The `Summary` of the samples.
  ...{ median: number, mad: number, min: number, max: number },
  ...{ p5: number, p25: number, p75: number, p95: number, p99: number },
  interval: interval.optional(),
  /** The step's `effect`, as a fraction. */
  effect: number.optional(),
  /** Present with `estimator: two-sigma`. */
  twoSigma: object({ mean: number, dropped: number }).optional(),
  samplesPerRound: z.array(z.int().min(0)),
  /** The samples of all rounds, in the order in which they were taken. */
  samples: z.array(number).min(1),
}).refine(
  ({ samplesPerRound, samples }) => samplesPerRound.reduce((sum, count) => sum + count, 0) === samples.length,
  'its samplesPerRound do not add up to its samples',
);
