import { join, posix } from 'node:path';
import { errorCode } from '../../base/errors.js';
import { readWithin } from '../../host/within-folder.js';
import type { TestResult } from '../results.js';
import type { OwnFiles } from './own-files.js';

/** What a guest's choice of names can cause. Anything else is the host's fault. */
const unfitName = ['ENAMETOOLONG', 'EINVAL'];

const folderOf = (log: string): string => `${log.replace(/\.log$/, '')}.files`;

/** Writes a test's files beside its log, in place of an earlier run's, and lists them in its result. */
export function writeCollected(own: OwnFiles, result: TestResult, files: Collected = new Map()): void {
  if (result.log === undefined) return;
  const folder = folderOf(result.log);
  own.remove(folder);
  for (const [name, content] of files) {
    try {
      const path = own.write(join(folder, posix.resolve('/', name)), content);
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

/** The files that came back from a test's guest, by their paths there. */
export type Collected = Map<string, Buffer>;
