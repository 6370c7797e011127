import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  rmSync,
  type Stats,
  utimesSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { digest, digestFile } from '../../base/digest.js';
import { readIfThere } from '../../host/whole-file.js';
import { readJson, writeJson } from '../cache/json-file.js';
import { applyPatch, type Patch, PatchError, patchedPaths } from '../patches/patches.js';
import type { SourceCode } from './source-code.js';

/** Describes `src/`. The state file is deleted during a change, so that a killed run leaves no false record. */
interface TreeState {
  source: string;
  /** A digest of the patches, set once all have applied. */
  patches?: string;
  /** The paths that patches touched; `pristine/` keeps those that existed. */
  touched: string[];
}

/** Like lstat, but also returns undefined for ENOTDIR. */
const entryAt = (path: string): Stats | undefined =>
  existsSync(`${dirname(path)}/.`) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;

/** Copies a file or a symlink. Folders are skipped, since their patched files are copied one by one. */
function copyFile(from: string, to: string): void {
  if (entryAt(from)?.isDirectory() === false) cpSync(from, to, { verbatimSymlinks: true, recursive: true });
}

/** Whether no parent of a path is a symlink, which could lead out of the tree or alias another file. */
function hasNoLinks(src: string, path: string): boolean {
  let parent = dirname(join(src, path));
  while (!existsSync(parent)) parent = dirname(parent);
  return realpathSync(parent) === parent;
}

/** Removes what patches left at a path, except a folder that still holds files. */
function removePatched(src: string, path: string): void {
  const found = entryAt(join(src, path));
  const holdsFiles =
    found?.isDirectory() &&
    readdirSync(join(src, path), { recursive: true, withFileTypes: true }).some((entry) => !entry.isDirectory());
  if (found && !holdsFiles) rmSync(join(src, path), { recursive: true, force: true });
}

/** Returns a function that restores the mtime of each file whose content is the same as now. */
function rememberTimes(files: string[]): () => void {
  const isFile = (file: string): boolean => entryAt(file)?.isFile() ?? false;
  const before = files
    .filter(isFile)
    .map((file) => ({ file, content: digestFile(file), time: lstatSync(file).mtimeMs / 1000 }));
  return () => {
    for (const { file, content, time } of before)
      if (isFile(file) && digestFile(file) === content) utimesSync(file, time, time);
  };
}

/**
 * Updates `src/` of a locked build tree to a source and its patches, and returns the patched paths. Only files whose
 * content changes get a new mtime, so that make rebuilds as little as possible.
 */
export async function prepareSource(tree: string, source: SourceCode, patches: Patch[]): Promise<string[]> {
  const [src, pristine, records, stateFile] = ['src', 'pristine', 'records', 'state.json'].map((name) =>
    join(tree, name),
  ) as [string, string, string, string];
  const wanted = digest(...patches.map((patch) => patch.content));
  const found = readJson<TreeState>(stateFile);
  if (found?.source === source.id && found.patches === wanted) return found.touched;

  const before = found?.source === source.id || source.incremental ? found : undefined;
  rmSync(stateFile, { force: true });
  if (!before) for (const folder of [src, records]) await rm(folder, { recursive: true, force: true });
  // A patch may have replaced a folder with a symlink, which must not be followed.
  const touched = (before?.touched ?? []).filter((path) => hasNoLinks(src, path));
  const restoreTimes = rememberTimes(touched.map((path) => join(src, path)));
  for (const path of touched.toSorted().toReversed()) removePatched(src, path);
  for (const path of before?.touched ?? []) copyFile(join(pristine, path), join(src, path));
  await rm(pristine, { recursive: true, force: true });
  if (before?.source !== source.id) {
    for (const folder of [src, records]) mkdirSync(folder, { recursive: true });
    await source.checkOut(src, records);
  }

  const state: TreeState = { source: source.id, touched: [] };
  const applied: { name: string; paths: string[] }[] = [];
  const changedBy = (path: string): string[] =>
    applied.filter(({ paths }) => paths.includes(path)).map(({ name }) => name);
  try {
    for (const [index, patch] of patches.entries()) {
      const paths = await patchedPaths(patch, src);
      for (const path of paths) {
        if (!hasNoLinks(src, path))
          throw new PatchError(patch, `names ${path}, which is beyond a link, and so may be outside the kernel's tree`);
        if (state.touched.includes(path)) continue;
        copyFile(join(src, path), join(pristine, path));
        state.touched.push(path);
      }
      await applyPatch(patch, patches.slice(index + 1), { src, pristine, changedBy }, source.description);
      applied.push({ name: patch.name, paths });
    }
    state.patches = wanted;
  } finally {
    restoreTimes();
    writeJson(stateFile, state);
  }
  return state.touched;
}

/** An unpatched file of a source, if the build tree still holds that source. */
export function readPristine(tree: string, sourceId: string, path: string): string | undefined {
  const state = readJson<TreeState>(join(tree, 'state.json'));
  if (state?.source !== sourceId) return undefined;
  return readIfThere(join(tree, state.touched.includes(path) ? 'pristine' : 'src', path));
}
