import { realpathSync, statSync } from 'node:fs';
import { UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { bareCode, readSources } from '../../build/modules/source-text.js';
import { mayHoldModules } from '../../spec/suite/module-folder.js';

/** Checks the folders from the command line, and returns their real paths without duplicates. */
export function resolveModuleFolders(paths: readonly string[]): string[] {
  const folders = paths.map((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) throw new UsageError(`${path}: no such folder`);
    if (!stats.isDirectory()) throw new UsageError(`${path} is a file; name the folder that holds the module's source`);
    if (!mayHoldModules(path)) throw new UsageError(`${path} holds no Kbuild, Makefile or C file`);
    return realpathSync(path);
  });
  return [...new Set(folders)];
}

async function symbolsIn(folder: string, context: BuildContext): Promise<Record<'exports' | 'words', Set<string>>> {
  const text = (await readSources(folder, context)).map(bareCode).join('\n');
  const exports = [...text.matchAll(/\bEXPORT_\w*SYMBOL\w*\s*\(\s*(\w+)/g)].map(([, name = '']) => name);
  return { exports: new Set(exports), words: new Set(text.match(/\w+/g)) };
}

/** For each folder in dependency order, lists the folders whose exports it uses, and then the folder itself. */
export async function withDependencies(folders: readonly string[], context: BuildContext): Promise<string[][]> {
  if (folders.length === 1) return [[...folders]];
  const all = await Promise.all(folders.map(async (path) => ({ path, ...(await symbolsIn(path, context)) })));
  type Folder = (typeof all)[number];
  const uses = (user: Folder, other: Folder): boolean =>
    [...other.exports].some((name) => user.words.has(name) && !user.exports.has(name));
  function inOrder(roots: Folder[]): Folder[] {
    const [seen, ordered] = [new Set<Folder>(), [] as Folder[]];
    const visit = (folder: Folder): void => {
      if (seen.has(folder)) return;
      seen.add(folder);
      for (const other of all) if (uses(folder, other)) visit(other);
      ordered.push(folder);
    };
    roots.forEach(visit);
    return ordered;
  }
  return inOrder(all).map((folder) => inOrder([folder]).map(({ path }) => path));
}
