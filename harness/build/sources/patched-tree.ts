import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { digest } from '../../base/digest.js';
import { capture } from '../../host/subprocess.js';
import type { BuildTree } from '../cache/cache.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { Patch } from '../patches/patches.js';
import type { SourceCode } from './source-code.js';
import { prepareSource } from './source-tree.js';

// A series' Makefile can write anything in the folder that it builds in: an object, a host tool, a .cmd file. So a series
// builds in a copy of each output folder, and the copy is thrown away before anything is built without that series. Kbuild
// records absolute paths, so the copy takes the folder's path, and the original waits in `originals/`.

/** A source with its patches. The first `trusted` are the project's own, and the rest are called the series here. */
export interface PatchedSource {
  source: SourceCode;
  patches: Patch[];
  trusted: number;
}

/** A locked build tree whose `src/` holds a patched source. */
export interface PatchedTree {
  /** The paths that the patches touch. */
  touched: string[];
  /** Returns the path of an output folder in the tree, and first makes the folder ready to be written. */
  output(name: string): Promise<string>;
}

const remove = (folder: string): Promise<void> => rm(folder, { recursive: true, force: true });

/** Throws the copies away, unless every patch that has been built in them is also at the start of `series`. */
async function keepCopiesFor(tree: string, series: Patch[]): Promise<void> {
  const [record, originals] = [join(tree, 'series.json'), join(tree, 'originals')];
  const wanted = series.map(({ content }) => digest(content));
  if (!readJson<string[]>(record)?.every((id, at) => id === wanted[at])) {
    rmSync(record, { force: true });
    for (const name of existsSync(originals) ? readdirSync(originals) : []) {
      await remove(join(tree, name));
      renameSync(join(originals, name), join(tree, name));
    }
  }
  if (wanted.length > 0) writeJson(record, wanted);
}

/** Sets an output folder aside and copies it, unless that is done. A run may be killed between any two steps. */
async function copyOutput(tree: string, name: string, signal: AbortSignal): Promise<void> {
  const [folder, original, draft] = [join(tree, name), join(tree, 'originals', name), join(tree, 'copying')];
  if (!existsSync(original)) {
    for (const path of [folder, join(tree, 'originals')]) mkdirSync(path, { recursive: true });
    renameSync(folder, original);
  }
  if (existsSync(folder)) return;
  await remove(draft);
  // Node's own copy would round the times, on which make depends.
  await capture('cp', ['--archive', '--reflink=auto', original, draft], { signal });
  renameSync(draft, folder);
}

/** Puts a patched source in a build tree. No file of the tree then comes from the build of another series. */
export async function patchTree(
  { folder }: BuildTree,
  { source, patches, trusted }: PatchedSource,
  signal: AbortSignal,
): Promise<PatchedTree> {
  const series = patches.slice(trusted);
  await keepCopiesFor(folder, series);
  return {
    touched: await prepareSource(folder, source, patches, trusted),
    async output(name: string): Promise<string> {
      if (series.length > 0) await copyOutput(folder, name, signal);
      else mkdirSync(join(folder, name), { recursive: true });
      return join(folder, name);
    },
  };
}
