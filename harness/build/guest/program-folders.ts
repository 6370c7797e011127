import { realpathSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { readIfThere } from '../../host/whole-file.js';

/** The paths that compiler flags name: `-I../x`, `-I ../x`, `-include x.h`, `-L lib`, `-Wl,-T,x.ld`, `extra.c`. */
function pathsIn(cflags: string[]): string[] {
  return cflags
    .flatMap((flag) => (/^-(?:W[alp],|D|-?[\w-]+=)/.test(flag) ? flag.split(/[,="]/) : flag))
    .map((flag) => flag.replace(/^(?:@|-(?:[ILBT]|iquote|isystem|idirafter|include|imacros))/, ''))
    .filter((word) => /^[^-]/.test(word));
}

/** Matches an `#include`, a macro that may name a header, and the assembler's `.include` and `.incbin`. */
const namedFile = /(?:^\s*#\s*(?:include|embed|define\s+\w+(?=\s+".*\.h"))|\.inc(?:lude|bin))\s*\\?["<]([^"\\>\n]+)/gm;

/**
 * Lists the folders that a sandbox or a container must show to compile a program. The compiler cannot be asked before
 * they are mounted, so this follows every `#include` and ignores conditionals. It lists the files as well, since the
 * sandbox never shows the whole of the home folder or of /tmp.
 */
export function programFolders(folder: string, sources: string[], cflags: string[]): string[] {
  const named = [...sources, ...pathsIn(cflags)].map((path) => resolve(folder, path));
  const searched = named.filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory());
  const folders = new Set(searched.flatMap((path) => [path, realpathSync(path)]));
  const files = new Set(named);
  for (const file of files) {
    const text = readIfThere(file);
    if (text === undefined) continue;
    folders
      .add(file)
      .add(dirname(file))
      .add(dirname(realpathSync(file)));
    for (const [, name = ''] of text.matchAll(namedFile))
      for (const from of [dirname(file), ...searched]) files.add(resolve(from, name));
  }
  return [...folders];
}
