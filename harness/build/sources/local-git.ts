import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { digest } from '../../base/digest.js';
import { UsageError } from '../../base/errors.js';
import { scratchFolder } from '../../host/scratch.js';
import { attempt, capture, type SpawnOptions } from '../../host/subprocess.js';
import { writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { type FolderContent, scanFolder, syncFolder } from '../modules/folder-content.js';
import { claimContent, contentRecord } from './copy-records.js';
import { isKernelTree } from './folder.js';
import { noRepository } from './git-repository.js';
import type { SourceCode } from './source-code.js';

export const isGitTree = (folder: string): boolean => isKernelTree(folder) && existsSync(join(folder, '.git'));

/** Runs git in a user's tree, and returns its stdout. */
export function runGit(tree: string, args: string[], options: SpawnOptions = {}): Promise<string> {
  const env = { ...noRepository, ...options.env };
  return capture('git', ['-c', 'core.splitIndex=false', ...args], { ...options, cwd: tree, env });
}

export async function commitIn(tree: string, name: string): Promise<string | undefined> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`];
  const { exitCode, stdout, stderr } = await attempt('git', args, { cwd: tree, env: noRepository });
  if (stderr.startsWith('fatal: '))
    throw new UsageError(`git cannot read ${name} in ${tree}: ${stderr.slice(7).trim()}`);
  return exitCode === 0 ? stdout.trim() : undefined;
}

const names = (list: string): string[] => list.split('\0').filter(Boolean);
const asInput = (paths: string[]): Buffer => Buffer.from(paths.map((path) => `${path}\0`).join(''));

/** Untracked files count as changes only if a build could use them, unlike logs, notes and patches. */
const sourceName = /\.(c|h|S|rs|lds|tbl|dtsi?|sh)$|(^|\/)(Makefile|Kbuild|Kconfig)(\.(?!orig$|rej$)[\w-]+)?$/;

/** A git index of the working tree. It and its new objects are in a scratch folder, so the repository is only read. */
interface WorkingIndex extends AsyncDisposable {
  git(args: string[], input?: Buffer): Promise<string>;
  /** The untracked files that were added to this index. */
  untracked: string[];
}

export async function workingIndex(tree: string, signal: AbortSignal): Promise<WorkingIndex> {
  const places = await runGit(tree, ['rev-parse', '--git-path', 'index', '--git-path', 'objects']);
  const [index = '', objects = ''] = places.split('\n').map((path) => resolve(tree, path));
  const scratch = await scratchFolder();
  try {
    const env = {
      GIT_INDEX_FILE: join(scratch.path, 'index'),
      GIT_OBJECT_DIRECTORY: join(scratch.path, 'objects'),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects),
    };
    mkdirSync(env.GIT_OBJECT_DIRECTORY);
    // Git uses the index's own mtime to find racily clean entries.
    if (existsSync(index)) cpSync(index, env.GIT_INDEX_FILE, { preserveTimestamps: true });
    const git = (args: string[], input?: Buffer): Promise<string> => runGit(tree, args, { env, input, signal });
    // Git touches an existing object instead of writing it again, so hide the user's objects while staging.
    const unshared = { ...env, GIT_ALTERNATE_OBJECT_DIRECTORIES: undefined };
    const stage = (args: string[], input?: Buffer): Promise<string> =>
      runGit(tree, args, { env: unshared, input, signal });
    await stage(['add', '--update']);
    const others = names(await git(['ls-files', '--others', '--exclude-standard', '-z']));
    const untracked = others.filter((path) => sourceName.test(path));
    await stage(['update-index', '--add', '-z', '--stdin'], asInput(untracked));
    return { ...scratch, git, untracked };
  } catch (error) {
    await scratch[Symbol.asyncDispose]();
    throw error;
  }
}

/**
 * A user's tree at a commit: its working files, with those that differ taken from the commit. It therefore shares the
 * working tree's build tree, and its cached kernels too if nothing differs.
 */
export async function committedSource(tree: string, name: string, context: BuildContext): Promise<SourceCode> {
  const commit = isGitTree(tree) ? await commitIn(tree, name) : undefined;
  if (!commit) throw new UsageError(`${tree} is not a kernel's git tree with a commit "${name}"`);
  const kept = await scanFolder(tree, 'kernel', context);
  await using index = await workingIndex(tree, context.signal);
  const diff = ['diff-index', '--cached', '--name-only', '--no-renames', '-z'];
  const differing = async (filter: string): Promise<string[]> =>
    names(await index.git([...diff, `--diff-filter=${filter}`, commit]));
  const [added, changed] = [await differing('A'), await differing('a')];
  for (const path of [...added, ...changed]) delete kept[path];

  const recipe = { kind: 'source', label: `files of ${tree} at ${commit.slice(0, 12)}`, inputs: [commit, changed] };
  const extracted = await context.cache.artifact(recipe, async (draft) => {
    mkdirSync(join(draft, 'files'));
    await index.git(['read-tree', commit]);
    await index.git(['checkout-index', `--prefix=${draft}/files/`, '-z', '--stdin'], asInput(changed));
    return {};
  });
  const older = join(extracted.folder, 'files');
  mkdirSync(older, { recursive: true });
  const restored = await scanFolder(older, 'kernel', context);
  // Sort as a folder scan does, so that equal content gets an equal digest.
  const inOrder = (path: string): string => path.replaceAll('/', '\0');
  const content = Object.fromEntries(
    Object.entries({ ...kept, ...restored }).sort(([a], [b]) => (inOrder(a) < inOrder(b) ? -1 : 1)),
  );

  return {
    family: tree,
    id: digest(content),
    description: tree,
    commit,
    incremental: true,
    async checkOut(folder: string, records: string): Promise<void> {
      using _task = context.progress.task(`copying what changed in ${tree} at ${commit.slice(0, 12)}`);
      const before = Object.entries(await claimContent(folder, records, context));
      const part = (old: boolean): FolderContent =>
        Object.fromEntries(before.filter(([path]) => Object.hasOwn(restored, path) === old));
      await syncFolder(tree, folder, kept, part(false), context.signal);
      await syncFolder(older, folder, restored, part(true), context.signal);
      writeJson(contentRecord(records), content);
    },
  };
}
