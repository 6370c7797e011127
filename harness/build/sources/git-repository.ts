import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { UsageError } from '../../base/errors.js';
import { attempt, capture, type SpawnOptions } from '../../host/subprocess.js';

// Manages kernrig's own repositories, which may read a user's repository but never write to it.

/** Git hooks export these, and they would point our commands at the user's repository. */
export const noRepository = {
  GIT_DIR: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
};

/** Makes git ignore the user's and the system's settings. */
export const noSettings = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

/** Overrides user settings that would change files, run programs or leave processes behind. */
const overrides = [
  'core.autocrlf=false',
  'core.fsmonitor=false',
  'core.hooksPath=/dev/null',
  'core.sparseCheckout=false',
  'core.splitIndex=false',
  'gc.autoDetach=false',
].flatMap((setting) => ['-c', setting]);

export const inRepository = (repository: string): string[] => ['--git-dir', repository, ...overrides];

/** Creates or reopens a bare repository. The caller holds the cache's lock, so git's lock files are stale. */
export async function openRepository(repository: string, options: SpawnOptions): Promise<void> {
  for (const name of existsSync(repository) ? readdirSync(repository) : []) {
    if (name.endsWith('.lock')) rmSync(join(repository, name));
  }
  await capture('git', ['init', '--quiet', '--bare', '--template=', repository], options);
}

export const isLocal = (url: string): boolean =>
  isAbsolute(url) && (statSync(url, { throwIfNoEntry: false })?.isDirectory() ?? false);

export async function gitPath(folder: string, name: string, options: SpawnOptions): Promise<string> {
  const { exitCode, stdout, stderr } = await attempt('git', ['-C', folder, 'rev-parse', '--git-path', name], options);
  if (exitCode !== 0) throw new UsageError(`git cannot read ${folder}: ${stderr.trim().replace(/^fatal: /, '')}`);
  return resolve(folder, stdout.trimEnd());
}

/** Adds another repository's objects as an alternate. Objects that a partial clone lacks are fetched into ours. */
export async function borrowObjects(repository: string, other: string, options: SpawnOptions): Promise<void> {
  mkdirSync(join(repository, 'objects/info'), { recursive: true });
  writeFileSync(join(repository, 'objects/info/alternates'), `${await gitPath(other, 'objects', options)}\n`);
  const pattern = '^remote\\..*\\.(url|promisor|partialclonefilter)$';
  const { stdout } = await attempt('git', ['-C', other, 'config', '--get-regexp', pattern], options);
  const settings = [...stdout.matchAll(/^(remote\.\S+)\.(\w+) (.*)$/gm)];
  for (const [, remote, key, value = ''] of settings) {
    if (stdout.includes(`${remote}.promisor true`))
      await capture('git', [...inRepository(repository), 'config', `${remote}.${key}`, value], options);
  }
}

/**
 * Checks out a commit, and touches only the files that differ. If `index` is missing, the files in `folder` are
 * compared by content.
 */
export async function checkOutCommit(
  repository: string,
  commit: string,
  { folder, index }: { folder: string; index: string },
  options: SpawnOptions,
): Promise<void> {
  const git = (...args: string[]): Promise<string> =>
    capture('git', [...inRepository(repository), '--work-tree', folder, ...args], {
      ...options,
      cwd: folder,
      env: { ...options.env, GIT_INDEX_FILE: index },
    });
  rmSync(`${index}.lock`, { force: true });
  if (!existsSync(index) && readdirSync(folder).length > 0) {
    await git('read-tree', commit);
    await git('clean', '-ffdxq');
  }
  // Without a refresh, git would rewrite each file whose mtime changed, and make would recompile it.
  if (existsSync(index)) await git('update-index', '-q', '--refresh');
  await git('read-tree', '--reset', '-u', commit);
}
