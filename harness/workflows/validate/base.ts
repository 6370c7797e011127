import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { BuildContext } from '../../build/context.js';
import { hasCommit, urlOf } from '../../build/sources/git.js';
import { commitIn, isGitTree } from '../../build/sources/local-git.js';
import type { KernelSource } from '../../spec/project/kernel-source.js';
import type { Project } from '../../spec/project/project.js';
import type { PatchSeries } from './series/series.js';

/** The path of a source, if it is a local git tree. */
export function treeOf(source: KernelSource | undefined): string | undefined {
  const path = source?.type === 'path' ? source.path : source?.type === 'git' ? source.url : undefined;
  return path && existsSync(path) && isGitTree(path) ? path : undefined;
}

/** The kernel's git tree that a folder is in. */
export function treeAround(folder: string): string | undefined {
  if (isGitTree(folder)) return folder;
  return dirname(folder) === folder ? undefined : treeAround(dirname(folder));
}

/** The source for both sides in the syntax of `--kernel`, if it differs from the given one, and a note on why. */
export interface Base {
  kernel?: string;
  note?: string;
}

const isPinned = (source: KernelSource): boolean =>
  (source.type === 'path' && source.commit !== undefined) ||
  (source.type === 'tree' && source.tag !== undefined) ||
  (source.type === 'git' && /^[0-9a-f]{40}$/.test(source.ref));

/**
 * Moves a source to the series' base commit, if the source has that commit and is not pinned to another. Commits of a
 * local tree are tested on that tree, unless the command line names another source.
 */
export async function chooseBase(
  { base }: PatchSeries,
  { source, asked }: { source: KernelSource; asked: boolean },
  project: Project,
  context: BuildContext,
): Promise<Base> {
  if (!base) return {};
  const { commit, tree } = base;
  if (tree && !asked) return { kernel: `${tree}#${commit}` };
  const stated = `${tree ? 'their parent' : 'the base-commit'} ${commit.slice(0, 12)}`;
  if (isPinned(source)) return { note: `${source.text} is pinned, so the patches go on that and not on ${stated}` };

  const local = source.type === 'path' ? treeOf(source) : undefined;
  const found = local && (await commitIn(local, commit));
  const remote = (source.type === 'tree' || source.type === 'git') && commit.length === 40;
  if (!found && !(remote && (await hasCommit(urlOf(source, project.mirrors), commit, context))))
    return { note: `${source.text} does not have ${stated}, so the patches go on ${source.text} as it is` };
  return {
    kernel: found ? `${local}#${found}` : `${source.text.replace(/#.*/, '')}#${commit}`,
    note: tree ? undefined : `the patches go on ${stated}`,
  };
}
