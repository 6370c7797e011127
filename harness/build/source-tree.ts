import { cpSync, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync, utimesSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { CodeError } from '../errors.js';
import { readJson, writeJson } from './cache/json-file.js';
import { digest, digestFile } from './digest.js';
import { applyPatch, type Patch, patchedPaths } from './patches.js';
import type { SourceCode } from './sources/source-code.js';

/** What `src/` holds. The file is absent while that is changing, so a killed run leaves no false record. */
interface TreeState {
  source: string;
  /** Names the patches, once all have applied. */
  patches?: string;
  /** The paths that patches touched; `pristine/` keeps those that existed. */
  touched: string[];
}

const exists = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

function copyFile(from: string, to: string): void {
  if (exists(from)) cpSync(from, to, { verbatimSymlinks: true, recursive: true });
}

/** Refuses a path that leads out of the tree through a link, before we save or restore it. */
function checkInside(src: string, path: string): void {
  let parent = dirname(join(src, path));
  while (!existsSync(parent)) parent = dirname(parent);
  if (!`${realpathSync(parent)}/`.startsWith(`${src}/`))
    throw new CodeError(`a patch names ${path}, which is outside the kernel's tree`);
}

/** Notes files as they are now, and returns what gives back their times to those that end up the same. */
function rememberTimes(files: string[]): () => void {
  const isFile = (file: string): boolean => lstatSync(file, { throwIfNoEntry: false })?.isFile() ?? false;
  const before = files
    .filter(isFile)
    .map((file) => ({ file, content: digestFile(file), time: lstatSync(file).mtimeMs / 1000 }));
  return () => {
    for (const { file, content, time } of before)
      if (isFile(file) && digestFile(file) === content) utimesSync(file, time, time);
  };
}

/**
 * Brings `src/` of a locked build tree to a source with its patches, and returns the paths that these
 * touch. Only files whose content changes get a new time, so make does no more than it must.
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
  const restoreTimes = rememberTimes((before?.touched ?? []).map((path) => join(src, path)));
  for (const path of before?.touched ?? []) rmSync(join(src, path), { recursive: true, force: true });
  for (const path of before?.touched ?? []) copyFile(join(pristine, path), join(src, path));
  await rm(pristine, { recursive: true, force: true });
  if (before?.source !== source.id) {
    for (const folder of [src, records]) mkdirSync(folder, { recursive: true });
    await source.checkOut(src, records);
  }

  const state: TreeState = { source: source.id, touched: [] };
  try {
    for (const patch of patches) {
      for (const path of await patchedPaths(patch, src)) {
        if (state.touched.includes(path)) continue;
        checkInside(src, path);
        copyFile(join(src, path), join(pristine, path));
        state.touched.push(path);
      }
      await applyPatch(patch, src, source.description);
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

/** A text file, or nothing if it cannot be read. */
export function readIfThere(file: string): string | undefined {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return undefined;
  }
}
