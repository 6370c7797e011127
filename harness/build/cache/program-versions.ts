import { statSync } from 'node:fs';
import { basename } from 'node:path';
import which from 'which';
import { digest } from '../../base/digest.js';
import { isElf } from '../../host/elf.js';
import { requireProgram } from '../../host/tools.js';
import type { Cache } from './cache.js';
import { rememberJson } from './json-file.js';

/** Changes when a program is replaced. */
export function stampOf(program: string): string {
  const file = requireProgram(program);
  const { ino, size, ctimeMs } = statSync(file);
  return digest(file, ino, size, ctimeMs);
}

/**
 * Remembers the versions of some programs until one is replaced. A stand-in such as ccache starts the next program of
 * its name in PATH, so those count too. A script may start anything, so it is asked every time.
 */
export async function rememberVersions<T>(programs: string[], ask: () => Promise<T>, cache?: Cache): Promise<T> {
  const files = programs.flatMap((file) => [file, ...(which.sync(basename(file), { all: true, nothrow: true }) ?? [])]);
  if (!cache || !files.every(isElf)) return ask();
  return rememberJson(cache.note('version', files.map(stampOf)), ask);
}
