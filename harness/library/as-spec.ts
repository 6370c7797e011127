import { fileURLToPath } from 'node:url';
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

/** Runs one of the suite's readers, and throws the problems that it finds. */
export function checked<T>(read: (problems: Problems) => T | undefined): T {
  const problems = new Problems();
  const value = read(problems);
  problems.check();
  return value as T;
}
