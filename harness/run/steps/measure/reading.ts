import * as z from 'zod';
import { excerpt } from '../../../base/excerpt.js';
import { type MetricSample, typedParams } from '../../../results/metric.js';
import { forms } from '../../../spec/yaml/schema.js';
import { choice, line, pattern } from '../../../spec/yaml/values.js';
import { findAll } from '../match.js';

// Parses a workload's output into samples.

const directions = ['lower', 'higher'] as const;

/** Returns the names of a pattern's groups. The added empty alternative makes the pattern match an empty string. */
const groupsOf = ({ source }: RegExp): string[] => Object.keys(new RegExp(`|${source}`).exec('')?.groups ?? {});

const withGroups = pattern.refine(
  (it) => groupsOf(it).length > 0,
  'has no named group; mark the figure, as in (?<value>\\d+)',
);

const longForm = z.strictObject({
  pattern: withGroups,
  from: choice(['stdout', 'log']).default('stdout'),
  metric: line.optional(),
  unit: line.optional(),
  better: choice(directions).default('lower'),
});

type ParseOptions = z.output<typeof longForm>;

/** The `parse` of a `measure`. */
export const parseSchema = forms<ParseOptions>({
  string: withGroups.transform((it) => ({ pattern: it, from: 'stdout', better: 'lower' })),
  object: longForm.refine(
    (it) => it.metric === undefined || !(it.pattern instanceof RegExp) || groupsOf(it.pattern).includes('value'),
    'names a "metric", so its pattern needs a group (?<value>...)',
  ),
});

/** Thrown for a sample that is malformed or impossible. */
export class InvalidSample extends Error {}

const jsonSample = z.strictObject({
  metric: z.string('must be a name').min(1, 'must be a name'),
  unit: z.string('must be text').default(''),
  value: z.number('must be a finite number'),
  params: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean()], 'must be a plain value'), 'must be an object')
    .default({}),
  better: z.enum(directions, 'must be "lower" or "higher"').default('lower'),
});

function readJsonLine(text: string, number: number): MetricSample {
  const refuse = (why: string): InvalidSample => new InvalidSample(`line ${number} of stdout ${why}: ${excerpt(text)}`);
  let object: unknown;
  try {
    object = JSON.parse(text);
  } catch {
    throw refuse('is not JSON');
  }
  const { data, error } = jsonSample.safeParse(object);
  if (data) return data;
  const issue = error.issues.find(({ code }) => code === 'unrecognized_keys') ?? error.issues[0];
  if (issue?.code === 'unrecognized_keys') throw refuse(`has the unknown key "${issue.keys[0]}"`);
  throw refuse(issue?.path.length ? `is no sample, as "${issue.path.join('.')}" ${issue.message}` : 'is no object');
}

/** Reads one sample from each line of JSON. Other lines are ignored, unless they look like a damaged sample. */
export function readJsonLines(text: string): MetricSample[] {
  return text
    .split('\n')
    .flatMap((it, index) => (/^\s*\{|"(metric|value)"\s*:/.test(it) ? readJsonLine(it, index + 1) : []));
}

/**
 * If the pattern has a group named `value`, each match is one sample and the other groups are its parameters. Otherwise
 * each group is a metric.
 */
export function readMatches(text: string, parse: ParseOptions): MetricSample[] {
  const oneEach = groupsOf(parse.pattern).includes('value');
  return findAll(parse.pattern, text).flatMap((match) => {
    const groups = Object.entries(match.groups ?? {}).filter(([, found]) => found !== undefined);
    const { unit = parse.unit ?? '', ...named } = Object.fromEntries(groups);
    const sample = (metric: string, figure: string, params: Record<string, string>): MetricSample => {
      if (!/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(figure.trim()))
        throw new InvalidSample(`${metric} is ${excerpt(figure)}, not a decimal number, in ${excerpt(match[0])}`);
      return { metric, unit, value: Number(figure), params: typedParams(params), better: parse.better };
    };
    if (!oneEach) return Object.entries(named).map(([metric, figure]) => sample(metric, figure, {}));
    const { metric = parse.metric ?? 'value', value = '', ...params } = named;
    return sample(metric, value, params);
  });
}
