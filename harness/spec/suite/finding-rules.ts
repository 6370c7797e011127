import * as z from 'zod';
import { oneOrMore } from '../yaml/schema.js';
import { choice, cString, pattern } from '../yaml/values.js';
import { type FindingKind, findingKinds } from './finding-kinds.js';

/** Selects findings. A finding must match every key that is present. */
export interface FindingRule {
  kind?: FindingKind;
  matches?: RegExp;
  file?: string;
  source?: string;
  reason?: string;
}

export interface FindingRules {
  expect: FindingRule[];
  allow: FindingRule[];
}

const rule = z
  .strictObject({
    kind: choice(findingKinds).optional(),
    matches: pattern.optional(),
    file: cString.optional(),
    source: cString.optional(),
    reason: cString.optional(),
  })
  .refine(
    (it) => it.kind ?? it.matches ?? it.file ?? it.source,
    'has an entry that fits any finding; give it a kind or a matches',
  );

export const findingRuleList: z.ZodType<FindingRule[]> = oneOrMore(rule).default([]);

export const findingRulesSchema: z.ZodType<FindingRules> = z.strictObject({
  expect: findingRuleList,
  allow: findingRuleList,
});
