import * as z from 'zod';
import { InvalidValue } from '../../base/errors.js';
import type { Node } from './document.js';
import { type Problems, suggest } from './problems.js';

function plain(node: Node, opaque: readonly string[] = []): unknown {
  if (node.kind === 'empty') return null;
  if (node.kind === 'text') return node.text;
  if (node.kind === 'list') return node.items.map((item) => plain(item));
  return Object.fromEntries(
    [...node.entries].map(([key, { value }]) => [key, opaque.includes(key) ? true : plain(value)]),
  );
}

function descend(node: Node, path: readonly PropertyKey[]): Node {
  const [first, ...rest] = path;
  if (first === undefined) return node;
  const next =
    node.kind === 'list' ? node.items[Number(first)] : node.kind === 'map' && node.entries.get(String(first))?.value;
  return next ? descend(next, rest) : node;
}

const shapeNames: Record<string, string> = {
  string: 'a plain value',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

function shapeOf(input: unknown): 'string' | 'array' | 'object' {
  return typeof input === 'string' ? 'string' : Array.isArray(input) ? 'array' : 'object';
}

function wrongShape(input: unknown, expected: string[]): string {
  if (input === undefined) return 'is missing';
  const wanted = expected.map((shape) => shapeNames[shape] ?? shape).join(' or ');
  if (input !== null) return `must be ${wanted}, not ${shapeNames[shapeOf(input)]}`;
  return `is empty; give it ${wanted}${expected.includes('string') ? ', or "" for no text' : ''}`;
}

export const emptyMessage = 'is empty; give it something, or remove it';

const messages: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'invalid_type') return wrongShape(issue.input, [issue.expected]);
  if (issue.code === 'too_small') return emptyMessage;
  if (issue.code === 'invalid_key') return issue.issues[0]?.message;
  if (issue.code !== 'unrecognized_keys') return undefined;
  // This message carries the known keys to `validateNode`, which reports each unknown key at its own position.
  return Object.keys((issue.inst as z.ZodObject).shape).join(' ');
};

/** Most schemas are used a few times, which does not repay compiling them. */
const parsing = { error: messages, jitless: true };

/**
 * Checks a node against a schema, and reports each mistake at its position. `label` names the node in messages. The
 * caller must read the values of the `opaque` keys itself.
 */
export function validateNode<T>(
  schema: z.ZodType<T>,
  node: Node,
  label: string,
  problems: Problems,
  opaque?: readonly string[],
): T | undefined {
  const result = schema.safeParse(plain(node, opaque), parsing);
  for (const issue of result.error?.issues ?? []) {
    const found = descend(node, issue.path);
    if (issue.code === 'unrecognized_keys' && found.kind === 'map') {
      const known = issue.message.split(' ').filter(Boolean);
      for (const key of issue.keys) {
        problems.add(found.entries.get(key)?.keyAt ?? found.at, `unknown key "${key}"${suggest(key, known)}`);
      }
    } else {
      const key = issue.path.findLast((part) => typeof part === 'string');
      problems.add(found.at, `${key === undefined ? label : `"${key}"`} ${issue.message}`);
    }
  }
  return result.data;
}

/** Describes, for the JSON Schema, the input of a schema that does its checking in code. */
interface Hint {
  forms?: z.ZodType[];
  choice?: { names: readonly string[]; prefix: string };
  /** A scalar must match one of these JSON Schemas. */
  scalars?: Record<string, unknown>[];
}

const hints = new WeakMap<z.core.$ZodType, Hint>();

export function withHint<T>(hint: Hint, schema: z.ZodType<T>): z.ZodType<T> {
  hints.set(schema, hint);
  return schema;
}

export function hintOf(schema: z.core.$ZodType): Hint {
  return hints.get(schema) ?? (schema._zod.parent ? hintOf(schema._zod.parent) : {});
}

/** A value with a short and a long form. Unlike a union, it reports the mistakes of the form that was used. */
export function forms<T>(schemas: Partial<Record<'string' | 'array' | 'object', z.ZodType<T>>>): z.ZodType<T> {
  const either = z.unknown().transform((input, context): T => {
    const schema = input === null || input === undefined ? undefined : schemas[shapeOf(input)];
    if (!schema) {
      context.addIssue(wrongShape(input, Object.keys(schemas)));
      return z.NEVER;
    }
    const result = schema.safeParse(input, parsing);
    for (const issue of result.error?.issues ?? []) context.addIssue({ ...issue });
    return result.data as T;
  });
  return withHint({ forms: Object.values(schemas) }, either);
}

/** A scalar that `convert` parses. `convert` throws a Refusal for bad input. */
export function scalar<T>(convert: (text: string) => T): z.ZodType<T> {
  return z.string().transform((text, context): T => {
    try {
      return convert(text);
    } catch (error) {
      if (!(error instanceof InvalidValue)) throw error;
      context.addIssue(error.message);
      return z.NEVER;
    }
  });
}

export function oneOrMore<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  const single = item.transform((value) => [value]);
  return forms({ array: z.array(item), string: single, object: single });
}

/** Marks a key whose value the caller reads from the YAML node after validation. */
export const readLater = z.unknown().optional();
