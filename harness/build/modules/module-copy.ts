import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { digest } from '../../base/digest.js';
import { makefiles } from '../../spec/suite/module-folder.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import type { Kernel } from '../kernel/kernel.js';
import { readDkms } from './dkms.js';
import { type FolderContent, scanFolder, syncFolder } from './folder-content.js';
import { layoutOf } from './module-layout.js';
import { headersToMake, kernelVariables, type ModuleBuild, makeHeaders, runPreBuild } from './own-steps.js';

/** What one build of a folder is made from. */
export interface ModuleRecipe {
  folder: string;
  content: FolderContent;
  kernel: Kernel;
  imports: string;
  variables: string[];
  only?: string[];
}

/** The state of a copy after its last update. */
interface CopyRecord {
  content: FolderContent;
  /** A digest of what decides which files are built. */
  shape: string;
}

/** Updates the copy. It starts afresh after a change that would leave products behind, such as a removed file. */
export async function updateCopy(
  tree: string,
  copy: string,
  { folder, content, variables }: ModuleRecipe,
  context: BuildContext,
): Promise<void> {
  const record = join(tree, 'content.json');
  const isRecipe = (path: string): boolean => [...makefiles, 'dkms.conf'].includes(basename(path));
  const shape = digest(
    variables,
    Object.entries(content).map(([path, entry]) => (isRecipe(path) ? [path, entry] : path)),
  );
  const found = readJson<CopyRecord>(record);
  let before = found?.shape === shape ? found.content : undefined;
  rmSync(record, { force: true });
  if (!before) await rm(copy, { recursive: true, force: true });
  mkdirSync(copy, { recursive: true });
  if (before && readDkms(folder).preBuild) {
    // That step expects the files as the user has them, so whatever it wrote last time is undone.
    const present = Object.entries(await scanFolder(copy, 'module', context));
    before = Object.fromEntries(present.filter(([path]) => !path.startsWith('.kernrig-')));
  }
  await syncFolder(folder, copy, content, before ?? {}, context.signal);
  writeJson(record, { content, shape });
}

/** Runs the module's own steps in the copy, and gives the copy a Kbuild file. Returns the variables for Kbuild. */
export async function prepareCopy(recipe: ModuleRecipe, build: ModuleBuild, context: BuildContext): Promise<string[]> {
  const { copy } = build;
  const dkms = readDkms(recipe.folder, build);
  if (dkms.preBuild) await runPreBuild(dkms.preBuild, build, context);
  const [folder, content] = dkms.preBuild
    ? [copy, await scanFolder(copy, 'module', context)]
    : [recipe.folder, recipe.content];
  const layout = layoutOf(folder, content, recipe.kernel.config, dkms);
  const variables = [...layout.variables, ...kernelVariables(build), ...recipe.variables];
  for (const home of new Set(['.', layout.home])) {
    const targets = headersToMake(folder, content, home);
    if (targets.length > 0) await makeHeaders(targets, home, variables, build, context);
  }
  if (layout.kbuild) writeFileSync(join(copy, 'Kbuild'), layout.kbuild);
  else if (!('Kbuild' in content)) rmSync(join(copy, 'Kbuild'), { force: true });
  return [`PWD=${join(copy, layout.home)}`, ...variables];
}
