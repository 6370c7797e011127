import { statSync } from 'node:fs';
import { basename } from 'node:path';
import which from 'which';
import { isElf } from '../../host/elf.js';
import type { Cache } from './cache.js';
import { rememberJson } from './json-file.js';

/**
 * Remembers the versions of some programs until one is replaced. A stand-in such as ccache starts the next program of
 * its name in PATH, so those count too. A script may start anything, so it is asked every time.
 */
export async function rememberVersions<T>(programs: string[], ask: () => Promise<T>, cache?: Cache): Promise<T> {
  const files = programs.flatMap((file) => [file, ...(which.sync(basename(file), { all: true, nothrow: true }) ?? [])]);
  if (!cache || !files.every(isElf)) return ask();
  const stamps = files.map((file) => {
    const { ino, size, ctimeMs } = statSync(file);
    return [file, ino, size, ctimeMs];
  });
  return rememberJson(cache.note('version', stamps), ask);
}
