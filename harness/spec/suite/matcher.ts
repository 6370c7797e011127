import * as z from 'zod';
import { InvalidValue } from '../../base/errors.js';
import { forms, oneOrMore, scalar } from '../yaml/schema.js';
import { hexBytes, hostPath, int64, parseInteger, pattern } from '../yaml/values.js';

/** The conditions on a value. Every key that is present must hold. */
export interface Matcher {
  equals?: string | bigint;
  contains?: string;
  matches?: RegExp;
  min?: bigint | number;
  max?: bigint | number;
  hex?: Buffer;
  /** The path of a file whose content the value must equal. */
  file?: string;
  verify?: { module: string; with: Record<string, string> };
  /** Matchers of one key each, none of which may hold. */
  not?: Matcher[];
}

/** Parses a decimal fraction to a number, and an integer to a bigint so that it keeps every digit. */
export function parseNumber(text: string): bigint | number {
  return /^[+-]?(\d+\.\d*|\.\d+|\d+(?=e))(e[+-]?\d+)?$/i.test(text) ? Number(text) : parseInteger(text);
}

const bound = scalar((text) => {
  if (!/^[+-]?[\d.]/.test(text)) throw new InvalidValue(`must be a number, not "${text}"`);
  return parseNumber(text);
});

function conditions(folder: string) {
  const module = hostPath(folder, 'file');
  return z.strictObject({
    contains: z
      .string()
      .refine((text) => text !== '', 'is empty, and so would match anything')
      .optional(),
    matches: pattern.optional(),
    min: bound.optional(),
    max: bound.optional(),
    hex: hexBytes.optional(),
    file: hostPath(folder, 'file').optional(),
    verify: forms({
      string: module.transform((path) => ({ module: path, with: {} })),
      object: z.strictObject({ module, with: z.record(z.string(), z.string()).default({}) }),
    }).optional(),
  });
}

function withSanityChecks(schema: z.ZodType<Matcher>): z.ZodType<Matcher> {
  return schema.superRefine((matcher, context) => {
    const { min, max } = matcher;
    if (context.issues.length > 0) return;
    if (Object.keys(matcher).length === 0) context.addIssue('is empty, and so would match anything');
    if (min !== undefined && max !== undefined && min > max)
      context.addIssue(`has a min of ${min} above its max of ${max}`);
  });
}

/** A matcher is a plain value or a map. A bound or a `verify` may fail on nonsense, so `not` takes neither. */
function matcherOf(plain: z.ZodType<string | bigint>, keys: z.ZodObject): z.ZodType<Matcher> {
  const either = (map: z.ZodType): z.ZodType<Matcher> =>
    forms<Matcher>({
      string: plain.transform((equals) => ({ equals })),
      object: withSanityChecks(map as z.ZodType<Matcher>),
    });
  const not = oneOrMore(either(keys.omit({ min: true, max: true, verify: true })))
    .refine((all) => all?.length !== 0, 'is empty, and so would match anything')
    // After an unknown key, zod still calls this, with no value.
    .transform((all = []) => all.flatMap((it) => Object.entries(it ?? {})).map(([key, value]) => ({ [key]: value })));
  return either(keys.extend({ not: not.optional() }));
}

export function matcherSchemas(folder: string): Record<'text' | 'integer', z.ZodType<Matcher>> {
  const all = conditions(folder);
  return { text: matcherOf(z.string(), all), integer: matcherOf(int64, all.omit({ hex: true })) };
}
