import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { errorCode } from '../errors.js';
import type { Collected } from '../run/job.js';
import type { TestResult } from '../run/results.js';
import { readWithin } from './within-folder.js';

/** What a guest's choice of names can cause. Anything else is the host's fault. */
const unfitName = ['ENAMETOOLONG', 'EEXIST', 'ENOTDIR', 'EISDIR', 'EINVAL'];

const folderOf = (log: string): string => `${log.replace(/\.log$/, '')}.files`;

/**
 * Writes a test's files beside its log, and lists them in its result. The folder is made anew and gets only
 * plain files, so no name can lead out of it.
 */
export function writeCollected(root: string, result: TestResult, files: Collected = new Map()): void {
  result.collected = undefined;
  if (result.log === undefined) return;
  const folder = folderOf(result.log);
  rmSync(join(root, folder), { recursive: true, force: true });
  for (const [name, content] of files) {
    const path = join(folder, posix.resolve('/', name));
    try {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content, { flag: 'wx' });
      result.collected ??= [];
      result.collected.push(path);
    } catch (error) {
      if (!unfitName.includes(errorCode(error) ?? '')) throw error;
      result.notes = [...result.notes, `not collected: ${name}: the host cannot have that name (${errorCode(error)})`];
    }
  }
}

/** The files of a stored result, to be written again beside a new log. */
export function readCollected(root: string, { log = '', collected = [] }: TestResult): Collected {
  const folder = folderOf(log);
  return new Map(
    collected.flatMap((path) => {
      const content = path.startsWith(`${folder}/`) && readWithin(root, path);
      return content ? [[path.slice(folder.length), content] as const] : [];
    }),
  );
}
