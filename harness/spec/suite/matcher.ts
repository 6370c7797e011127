import * as z from 'zod';
import { InvalidValue } from '../../base/errors.js';
import { forms, scalar } from '../yaml/schema.js';
import { hexBytes, hostPath, int64, parseInteger, pattern } from '../yaml/values.js';

/** The conditions on a value. Every key that is present must hold. */
export interface Matcher {
  equals?: string | bigint;
  contains?: string;
  matches?: RegExp;
  min?: bigint | number;
  max?: bigint | number;
  hex?: Buffer;
  verify?: { module: string; with: Record<string, string> };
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

export function matcherSchemas(folder: string): Record<'text' | 'integer', z.ZodType<Matcher>> {
  const all = conditions(folder);
  return {
    text: forms<Matcher>({ string: z.string().transform((equals) => ({ equals })), object: withSanityChecks(all) }),
    integer: forms<Matcher>({
      string: int64.transform((equals) => ({ equals })),
      object: withSanityChecks(all.omit({ hex: true })),
    }),
  };
}
