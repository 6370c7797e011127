import type * as z from 'zod';
import { hintOf, readLater } from './schema.js';

/** A fragment of a JSON Schema (draft 7). */
export type JsonSchema = Record<string, unknown>;

export interface Translation {
  /** The JSON Schema of each key that is marked `readLater`. */
  later: Record<string, JsonSchema>;
  /** Whether any scalar may be a `$variable`. */
  variables: boolean;
}

/** kernrig reads every scalar as text, but an editor's parser turns some into numbers and booleans. */
const anyScalar = { type: ['string', 'number', 'boolean'] };

/** Builds a case-insensitive pattern for the words, since JSON Schema has no flag for that. */
function anyCase(words: readonly string[]): string {
  const letter = (it: string): string => (/[a-z]/i.test(it) ? `[${it.toUpperCase()}${it.toLowerCase()}]` : it);
  return words.map((word) => [...word].map((it) => (/[\w -]/.test(it) ? letter(it) : `\\${it}`)).join('')).join('|');
}

/** The enum lets an editor complete the names, and the pattern accepts their other spellings. */
function names(known: readonly string[], prefix: string): JsonSchema[] {
  const bare = known.map((name) => (name.toUpperCase().startsWith(prefix) ? name.slice(prefix.length) : name));
  return [{ enum: known }, { type: 'string', pattern: `^(${anyCase([prefix])})?(${anyCase(bare)})$` }];
}

function objectOf({ shape }: z.ZodObject, translation: Translation): JsonSchema {
  const entries = Object.entries<z.ZodType>(shape);
  const required = entries.filter(([, value]) => !value.safeParse(undefined).success).map(([key]) => key);
  const describe = (key: string, value: z.ZodType): JsonSchema =>
    value === readLater ? (translation.later[key] ?? {}) : toJsonSchema(value, translation);
  return {
    type: 'object',
    properties: Object.fromEntries(entries.map(([key, value]) => [key, describe(key, value)])),
    ...(required.length > 0 && { required }),
    additionalProperties: false,
  };
}

/**
 * Converts a zod schema for editors. The result is never stricter than `kernrig lint`, and omits checks made in code.
 * Zod's own converter would refuse numbers where kernrig reads text, and cannot see inside `forms`.
 */
export function toJsonSchema(schema: z.core.$ZodType, translation: Translation): JsonSchema {
  const inner = (part: z.core.$ZodType): JsonSchema => toJsonSchema(part, translation);
  const { forms, choice, scalars } = hintOf(schema);
  if (forms) return { anyOf: forms.map(inner) };
  const spellings = [...(choice ? names(choice.names, choice.prefix) : []), ...(scalars ?? [])];
  if (spellings.length > 0)
    return { anyOf: [...spellings, ...(translation.variables ? [{ type: 'string', pattern: '\\$' }] : [])] };

  const { def } = (schema as z.core.$ZodTypes)._zod;
  if ('innerType' in def) return inner(def.innerType);
  if (def.type === 'pipe') return inner(def.in);
  if (def.type === 'string') return anyScalar;
  if (def.type === 'array') return { type: 'array', items: inner(def.element) };
  if (def.type === 'record') return { type: 'object', additionalProperties: inner(def.valueType) };
  return def.type === 'object' ? objectOf(schema as z.ZodObject, translation) : {};
}
