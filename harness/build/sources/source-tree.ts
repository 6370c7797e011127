import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmdirSync,
  rmSync,
  type Stats,
  utimesSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { digest, digestFile } from '../../base/digest.js';
import { linkStaysWithin } from '../../host/sandbox/paths.js';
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
  /** The paths that the patches after the project's own touched, each with the file that was there before them. */
  beforeSeries?: Record<string, Version | null>;
}

/** A file's content and mtime. */
interface Version {
  content: string;
  time: number;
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
  // Even an empty folder can change a build: Kbuild refuses a source that has an include/config.
  for (let parent = dirname(path); parent !== '.'; parent = dirname(parent)) {
    const folder = join(src, parent);
    if (entryAt(folder)?.isDirectory() && readdirSync(folder).length === 0) rmdirSync(folder);
  }
}

function versionOf(file: string): Version | null {
  const stats = entryAt(file);
  return stats?.isFile() ? { content: digestFile(file), time: stats.mtimeMs / 1000 } : null;
}

/** Gives each file the mtime of a version, if it has that version's content. */
function restoreTimes(src: string, versions: [path: string, version: Version | null][]): void {
  for (const [path, version] of versions) {
    const file = join(src, path);
    if (version && hasNoLinks(src, path) && versionOf(file)?.content === version.content)
      utimesSync(file, version.time, version.time);
  }
}

/** kernrig reads the source from outside the sandbox, so a series must not point it at the user's files. */
function refuseOutwardLinks(patch: Patch, src: string, paths: string[]): void {
  for (const path of paths) {
    const file = join(src, path);
    const target = hasNoLinks(src, path) && entryAt(file)?.isSymbolicLink() && readlinkSync(file);
    if (target && !linkStaysWithin(file, target, [src]))
      throw new PatchError(patch, `makes ${path} a link to ${target}, which may be outside the kernel's tree`);
  }
}

/**
 * Updates `src/` of a locked build tree to a source and its patches, and returns the patched paths. Only files whose
 * content changes get a new mtime, so that make rebuilds as little as possible. The patches after the first `trusted`
 * are built in copies of the output folders, so a file gets its old mtime back once they no longer touch it.
 */
export async function prepareSource(
  tree: string,
  source: SourceCode,
  patches: Patch[],
  trusted = patches.length,
): Promise<string[]> {
  const [src, pristine, records, stateFile] = ['src', 'pristine', 'records', 'state.json'].map((name) =>
    join(tree, name),
  ) as [string, string, string, string];
  const wanted = digest(...patches.map((patch) => patch.content), ...(trusted < patches.length ? [trusted] : []));
  const found = readJson<TreeState>(stateFile);
  if (found?.source === source.id && found.patches === wanted) return found.touched;

  const before = found?.source === source.id || source.incremental ? found : undefined;
  rmSync(stateFile, { force: true });
  if (!before) for (const folder of [src, records]) await rm(folder, { recursive: true, force: true });
  // A patch may have replaced a folder with a symlink, which must not be followed.
  const touched = (before?.touched ?? []).filter((path) => hasNoLinks(src, path));
  const latest = touched.map((path): [string, Version | null] => [path, versionOf(join(src, path))]);
  const lastSeries = new Map(Object.entries(before?.beforeSeries ?? {}));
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
  async function apply(patch: Patch, index: number, onPath?: (path: string) => void): Promise<string[]> {
    const paths = await patchedPaths(patch, src);
    for (const path of paths) {
      if (!hasNoLinks(src, path))
        throw new PatchError(patch, `names ${path}, which is beyond a link, and so may be outside the kernel's tree`);
      onPath?.(path);
      if (state.touched.includes(path)) continue;
      copyFile(join(src, path), join(pristine, path));
      state.touched.push(path);
    }
    await applyPatch(patch, patches.slice(index + 1), { src, pristine, changedBy }, source.description);
    applied.push({ name: patch.name, paths });
    return paths;
  }

  const beforeSeries = new Map<string, Version | null>();
  function remember(path: string): void {
    if (!beforeSeries.has(path)) beforeSeries.set(path, versionOf(join(src, path)));
  }
  try {
    try {
      for (const [index, patch] of patches.slice(0, trusted).entries()) await apply(patch, index);
    } finally {
      restoreTimes(src, [...latest.filter(([path]) => !lastSeries.has(path)), ...lastSeries]);
    }
    for (const [index, patch] of patches.slice(trusted).entries())
      refuseOutwardLinks(patch, src, await apply(patch, trusted + index, remember));
    restoreTimes(
      src,
      latest.filter(([path]) => lastSeries.has(path) && beforeSeries.has(path)),
    );
    state.patches = wanted;
  } finally {
    writeJson(stateFile, { ...state, beforeSeries: Object.fromEntries(beforeSeries) });
  }
  return state.touched;
}

/** An unpatched file of a source, if the build tree still holds that source. */
export function readPristine(tree: string, sourceId: string, path: string): string | undefined {
  const state = readJson<TreeState>(join(tree, 'state.json'));
  // The path may come from a `#line` of the code under test.
  if (state?.source !== sourceId || path.split('/').includes('..')) return undefined;
  return readIfThere(join(tree, state.touched.includes(path) ? 'pristine' : 'src', path));
}
