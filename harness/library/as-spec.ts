import { fileURLToPath } from 'node:url';
import { UsageError } from '../base/errors.js';
import type { Node } from '../spec/yaml/document.js';
import { type Position, Problems } from '../spec/yaml/problems.js';

/** Finds the script's line that called into the library. Messages show it in place of a position in a suite. */
export function callSite(): Position {
  const frames = new Error().stack?.split('\n').slice(1) ?? [];
  const places = frames.flatMap((frame) => {
    const [, where, line, column] = /(?:at |\()((?:file:\/)?\/.*):(\d+):(\d+)\)?$/.exec(frame) ?? [];
    if (where === undefined) return [];
    return {
      file: where.startsWith('file:') ? fileURLToPath(where) : where,
      line: Number(line),
      column: Number(column),
    };
  });
  const own = /\/library\/(as-spec|machine|descriptor)\.[jt]s$/;
  return places.find(({ file }) => !own.test(file)) ?? { file: 'script', line: 1, column: 1 };
}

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

/** Runs one of the suite's readers, and throws the problems that it finds. */
export function checked<T>(read: (problems: Problems) => T | undefined): T {
  const problems = new Problems();
  const value = read(problems);
  problems.check();
  return value as T;
}
