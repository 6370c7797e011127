import { join, posix } from 'node:path';
import { errorCode } from '../../base/errors.js';
import { readWithin } from '../../host/within-folder.js';
import type { TestResult } from '../results.js';
import type { OwnFiles } from './own-files.js';

/** The errors that a file name from the guest can cause. Any other error is the host's fault. */
const badNameErrors = ['ENAMETOOLONG', 'EINVAL'];

const folderOf = (log: string): string => `${log.replace(/\.log$/, '')}.files`;

/**
 * Percent-encodes what would not survive GitHub's upload-artifact, which refuses some characters, takes a backslash for
 * a slash, and leaves out whatever starts with a dot. A name that is encoded already stays as it is.
 */
const uploadable = (path: string): string =>
  path.replace(/["*:<>?\\|\r\n]|(?<=\/)\./g, (it) => `%${it.charCodeAt(0).toString(16).padStart(2, '0')}`);

/** Writes a test's files beside its log, replacing those of an earlier run, and lists them in the result. */
export function writeCollected(own: OwnFiles, result: TestResult, files: CollectedFiles = new Map()): void {
  if (result.log === undefined) return;
  const folder = folderOf(result.log);
  own.remove(folder);
  for (const [name, content] of files) {
    try {
      const path = own.write(join(folder, uploadable(posix.resolve('/', name))), content);
      result.collected ??= [];
      result.collected.push(path);
    } catch (error) {
      if (!badNameErrors.includes(errorCode(error) ?? '')) throw error;
      result.notes = [...result.notes, `not collected: ${name}: the host cannot have that name (${errorCode(error)})`];
    }
  }
}

/** Reads the collected files of a stored result, so that they can be written beside a new log. */
export function readCollected(root: string, { log = '', collected = [] }: TestResult): CollectedFiles {
  const folder = folderOf(log);
  return new Map(
    collected.flatMap((path) => {
      const content = path.startsWith(`${folder}/`) && readWithin(root, path);
      return content ? [[path.slice(folder.length), content] as const] : [];
    }),
  );
}

/** The files copied from a test's guest, by their paths in the guest. */
export type CollectedFiles = Map<string, Buffer>;
