import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { errorText, UsageError } from '../../base/errors.js';
import { declaredEncoding, readUserFile } from '../../base/text-file.js';
import type { Results } from '../results.js';
import { resultsSchema } from '../schema/results.js';
import { repairTruncated } from './growing-results.js';
import { migrateTest } from './migration.js';

export interface StoredRun {
  /** The path of its results.json, for messages. */
  name: string;
  results: Results;
  folder: string;
}

const fileName = 'results.json';
/** Somewhat less than the longest string that Node can make. */
const limitMiB = 500;

export function readResults(file: string): Results {
  const refuse = (why: string): UsageError => new UsageError(`${displayPath(file)}: ${why}`);
  const bytes = readUserFile(file, limitMiB);
  let value: { version?: unknown } | null;
  try {
    value = JSON.parse(repairTruncated(new TextDecoder(declaredEncoding(bytes), { fatal: true }).decode(bytes)));
  } catch (error) {
    throw refuse(`is not JSON, or is cut short (${errorText(error)})`);
  }
  if (typeof value?.version === 'number' && value.version > 1)
    throw refuse(`is of version ${value.version}, and this kernrig reads version 1; it needs a newer kernrig`);
  const { data, error } = resultsSchema.safeParse(value);
  if (data) return { ...data, tests: data.tests.map(migrateTest) };
  const [issue] = error.issues;
  const where = issue?.path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`)).join('');
  throw refuse(`is not a ${fileName} of kernrig's: ${where ? `${where.slice(1)}: ` : ''}${issue?.message}`);
}

/** Links to folders are not followed, so `latest` does not count a run twice. */
function filesUnder(folder: string): string[] {
  if (existsSync(join(folder, fileName))) return [join(folder, fileName)];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && entry.name !== 'node_modules')
    .map(({ name }) => name)
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .flatMap((name) => filesUnder(join(folder, name)));
}

/** Reads stored runs. Each path is a results.json, or a folder that is searched for such files. */
export function readRuns(paths: readonly string[]): StoredRun[] {
  const files = paths.flatMap((given) => {
    const path = resolve(given);
    if (!existsSync(path)) throw new UsageError(`${displayPath(path)}: no such file or folder`);
    const found = statSync(path).isDirectory() ? filesUnder(path) : [path];
    if (found.length === 0) throw new UsageError(`${displayPath(path)}: holds no ${fileName}`);
    // Resolve links now, because `latest` is about to point at the new results.
    return found.map((file) => join(realpathSync(dirname(file)), basename(file)));
  });
  return [...new Set(files)].map((file) => ({
    name: displayPath(file),
    results: readResults(file),
    folder: dirname(file),
  }));
}
