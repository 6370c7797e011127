import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** The files that may list a folder's modules, in order of precedence. */
export const makefiles = ['Kbuild', 'Makefile', 'makefile', 'GNUmakefile'];

export function mayHoldModules(folder: string, depth = 3): boolean {
  return readdirSync(folder, { withFileTypes: true }).some((entry) =>
    entry.isDirectory()
      ? depth > 0 && !/^(\.|node_modules$)/.test(entry.name) && mayHoldModules(join(folder, entry.name), depth - 1)
      : makefiles.includes(entry.name) || entry.name.endsWith('.c'),
  );
}
