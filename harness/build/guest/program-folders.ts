import { realpathSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { readIfThere } from '../../host/whole-file.js';

/** The paths that compiler flags name: `-I../x`, `-I ../x`, `-include x.h`, `-L lib`, `extra.c`. */
function pathsIn(cflags: string[]): string[] {
  return cflags
    .map((flag) => flag.replace(/^-(?:I|L|iquote|isystem|idirafter|include)/, ''))
    .filter((word) => /^[^-]/.test(word));
}

/**
 * Lists the folders that a container must mount to compile a program. The compiler cannot be asked before they are
 * mounted, so this follows every `#include` and ignores conditionals.
 */
export function programFolders(folder: string, sources: string[], cflags: string[]): string[] {
  const named = [...sources, ...pathsIn(cflags)].map((path) => resolve(folder, path));
  const searched = named.filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory());
  const folders = new Set(searched.flatMap((path) => [path, realpathSync(path)]));
  const files = new Set(named);
  for (const file of files) {
    const text = readIfThere(file);
    if (text === undefined) continue;
    folders.add(dirname(file)).add(dirname(realpathSync(file)));
    for (const [, name = ''] of text.matchAll(/^\s*#\s*include\s*["<]([^">\n]+)/gm))
      for (const from of [dirname(file), ...searched]) files.add(resolve(from, name));
  }
  return [...folders];
}
