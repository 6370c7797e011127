import { basename, join } from 'node:path';
import type { FolderContent } from '../../build/modules/folder-content.js';
import { layoutOf } from '../../build/modules/module-layout.js';
import { readIfThere } from '../../host/whole-file.js';
import { makefiles } from '../../spec/suite/module-folder.js';

const exitFunction = /^\s*(module_(exit|\w*driver\w*|misc_device)|(\w+\s+)*cleanup_module)\s*\(/m;

/** Expands the variables that the Makefile assigns exactly once. */
function expand(word: string, makefile: string): string {
  return word.replace(/\$[({](\w+)[)}]/g, (whole, name: string) => {
    const values = [...makefile.matchAll(new RegExp(`^\\s*${name}\\s*[:?+]?=(.*)`, 'gm'))];
    return values.length === 1 ? (values[0]?.[1] ?? '').trim() : whole;
  });
}

/**
 * Returns the module's name if the folder clearly builds exactly one module, and that module has an exit function.
 * Throws if the folder has no module.
 */
export function reloadableModule(folder: string, content: FolderContent): string | undefined {
  const { kbuild } = layoutOf(folder, content, new Map());
  const paths = Object.keys(content);
  const read = (path: string): string => readIfThere(join(folder, path)) ?? '';
  const own = paths.filter((path) => makefiles.includes(basename(path))).map(read);
  const text = [...new Set([kbuild ?? '', ...own])]
    .join('\n')
    .replace(/\\\r?\n/g, ' ')
    .replace(/#.*/g, '');
  const listed = [...text.matchAll(/^\s*obj-\S+?\s*[:+?]?=(.*)/gm)]
    .flatMap(([, words = '']) => expand(words, text).match(/\S+/g) ?? [])
    .filter((word) => !word.endsWith('/'));
  const name = new Set(listed).size === 1 ? /^(?:[\w./-]*\/)?([\w-]+)\.o$/.exec(listed[0] ?? '')?.[1] : undefined;
  return paths.some((path) => path.endsWith('.c') && exitFunction.test(read(path))) ? name : undefined;
}
