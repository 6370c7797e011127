import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { UsageError } from '../../base/errors.js';
import { attempt, capture, type SpawnOptions } from '../../host/subprocess.js';

// kernrig's own repositories, and how they use a user's without writing to it.

/** Git hooks export these, and they would point our commands at the user's repository. */
export const noRepository = {
  GIT_DIR: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
};

/** Settings of the user's that would change files, run programs or leave processes behind. */
const overrides = [
  'core.autocrlf=false',
  'core.fsmonitor=false',
  'core.hooksPath=/dev/null',
  'core.sparseCheckout=false',
  'core.splitIndex=false',
  'gc.autoDetach=false',
].flatMap((setting) => ['-c', setting]);

/** The arguments that start a git command in one of our repositories. */
export const inRepository = (repository: string): string[] => ['--git-dir', repository, ...overrides];

/** Makes a bare repository, or takes one over. The caller holds its lock, so any of git's own was left by a killed run. */
export async function openRepository(repository: string, options: SpawnOptions): Promise<void> {
  for (const name of existsSync(repository) ? readdirSync(repository) : []) {
    if (name.endsWith('.lock')) rmSync(join(repository, name));
  }
  await capture('git', ['init', '--quiet', '--bare', '--template=', repository], options);
}

/** Whether a git URL is a folder of this host. */
export const isLocal = (url: string): boolean =>
  isAbsolute(url) && (statSync(url, { throwIfNoEntry: false })?.isDirectory() ?? false);

/** Where the repository that `folder` belongs to keeps something, such as `objects`. */
export async function gitPath(folder: string, name: string, options: SpawnOptions): Promise<string> {
  const { exitCode, stdout, stderr } = await attempt('git', ['-C', folder, 'rev-parse', '--git-path', name], options);
  if (exitCode !== 0) throw new UsageError(`git cannot read ${folder}: ${stderr.trim().replace(/^fatal: /, '')}`);
  return resolve(folder, stdout.trimEnd());
}

/** Lets one of our repositories read another's objects where they lie. What a partial clone lacks is fetched into ours. */
export async function borrowObjects(repository: string, lender: string, options: SpawnOptions): Promise<void> {
  mkdirSync(join(repository, 'objects/info'), { recursive: true });
  writeFileSync(join(repository, 'objects/info/alternates'), `${await gitPath(lender, 'objects', options)}\n`);
  const pattern = '^remote\\..*\\.(url|promisor|partialclonefilter)$';
  const { stdout } = await attempt('git', ['-C', lender, 'config', '--get-regexp', pattern], options);
  const settings = [...stdout.matchAll(/^(remote\.\S+)\.(\w+) (.*)$/gm)];
  for (const [, remote, key, value = ''] of settings) {
    if (stdout.includes(`${remote}.promisor true`))
      await capture('git', [...inRepository(repository), 'config', `${remote}.${key}`, value], options);
  }
}

/**
 * Makes `folder` hold a commit, and touches only the files that differ. `index` records what it holds; without
 * that file, whatever is there is read and compared.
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
  // Git would write again any file whose time is not the one that it noted, and make would then rebuild for it.
  if (existsSync(index)) await git('update-index', '-q', '--refresh');
  await git('read-tree', '--reset', '-u', commit);
}
