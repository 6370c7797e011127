import * as z from 'zod';
import { InvalidValue } from '../../../base/errors.js';
import { clocks } from '../../../spec/suite/clock.js';
import { oneOrMore, scalar } from '../../../spec/yaml/schema.js';
import { choice, line } from '../../../spec/yaml/values.js';

const decimal = /^[+-]?((0|[1-9]\d*)(\.\d+)?|\.\d+)(e[+-]?\d+)?$/i;

/** A decimal number. */
export const figure = scalar((text) => {
  if (!decimal.test(text) || !Number.isFinite(+text))
    throw new InvalidValue(`must be a plain number in the metric's own unit, not "${text}"`);
  return Number(text);
});

/** Parses a percentage such as `5%` into a fraction. */
export const share = scalar((text) => {
  if (!/^\d+(\.\d+)?%$/.test(text)) throw new InvalidValue(`must be a percentage such as 2%, not "${text}"`);
  return Number.parseFloat(text) / 100;
});

const bound = scalar((text) => {
  const amount = text.replace(/%$/, '');
  if (!decimal.test(amount) || !Number.isFinite(+amount))
    throw new InvalidValue(`must be a plain number in the metric's own unit, or a percentage, not "${text}"`);
  return { amount: Number(amount), percent: amount !== text };
});

const params = z.record(z.string(), z.string());

const threshold = z
  .strictObject({
    metric: line,
    params: params.default({}),
    against: params.refine((it) => Object.keys(it).length > 0, 'is empty; name a parameter').optional(),
    percentile: figure.refine((rank) => rank >= 0 && rank <= 100, 'must be from 0 to 100').optional(),
    min: bound.optional(),
    max: bound.optional(),
    verdict: oneOrMore(choice(['faster', 'slower', 'same', 'inconclusive']))
      .refine((all) => all.length > 0, 'is empty; name a verdict')
      .optional(),
    clock: choice(clocks).optional(),
  })
  .superRefine(({ against, percentile, min, max, verdict }, context) => {
    if (context.issues.length > 0) return;
    if (!min && !max && !verdict) context.addIssue('has an entry with no "min", "max" or "verdict"');
    if (!against && (verdict || min?.percent || max?.percent))
      context.addIssue('has a verdict or a percentage, which needs "against" to say what to compare with');
    if (verdict && percentile !== undefined)
      context.addIssue('has a "percentile" beside a "verdict", which is on medians');
    if (min && max && min.percent === max.percent && min.amount > max.amount)
      context.addIssue(`has a min of ${min.amount} above its max of ${max.amount}`);
  });

/** An expectation on some of a test's series. */
export type Threshold = z.output<typeof threshold>;

/** The `metrics` of a `measure`'s `expect`. */
export const thresholdsSchema = oneOrMore(threshold);
