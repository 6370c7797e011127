import { UsageError } from '../../base/errors.js';
import type { Node } from './document.js';
import type { Position } from './problems.js';

/** Converts a script's value to a parsed YAML node, so that the suite's checks apply to it. */
export function asNode(value: unknown, at: Position): Node {
  if (value === null || value === undefined) return { kind: 'empty', at };
  if (Array.isArray(value)) return { kind: 'list', items: value.map((item) => asNode(item, at)), at };
  if (typeof value === 'number' && Number.isInteger(value) && !Number.isSafeInteger(value))
    throw new UsageError(`${value} has lost digits as a number; give it as a bigint`);
  if (typeof value !== 'object') return { kind: 'text', text: String(value), at };
  const given = Object.entries(value).filter(([, inner]) => inner !== undefined);
  return {
    kind: 'map',
    entries: new Map(given.map(([key, inner]) => [key, { keyAt: at, value: asNode(inner, at) }])),
    at,
  };
}
