import { cpSync, existsSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { findRef, redactedUrl, remoteOptions } from '../../build/sources/git.js';
import { borrowObjects, gitPath, inRepository, isLocal, openRepository } from '../../build/sources/git-repository.js';
import { attempt, capture, type SpawnOptions } from '../../host/subprocess.js';

export type Ends = Record<'good' | 'bad', string>;

/** kernrig's own `repository` for the commits at `url`, and the options that git runs with there. */
type Clone = { repository: string; url: string; options: SpawnOptions };

/** A private repository in the cache that holds the commits of a search. It is locked until disposal. */
export interface History extends Ends, Omit<Clone, 'url'>, Disposable {
  /** The cache entry that contains `repository`. */
  folder: string;
  /** Runs git in the repository, and returns the lines that it printed. */
  git(...args: string[]): Promise<string[]>;
}

export const abbreviate = (commit: string): string => commit.slice(0, 12);

async function resolveIn(where: string[], name: string, options: SpawnOptions): Promise<string | undefined> {
  const args = [...where, 'rev-parse', '--verify', '--quiet', '--end-of-options'];
  // This takes two steps, because a name such as ":/text" would absorb the "^{commit}" suffix.
  const object = (await attempt('git', [...args, name], options)).stdout.trim();
  if (!/^[0-9a-f]+$/.test(object)) return undefined;
  return (await attempt('git', [...args, `${object}^{commit}`], options)).stdout.trim() || undefined;
}

/** The top of the working tree that a folder is in, if it is in one. */
export async function topOf(folder: string, context: BuildContext): Promise<string | undefined> {
  const args = ['-C', folder, 'rev-parse', '--show-toplevel'];
  const { exitCode, stdout, stderr } = await attempt('git', args, remoteOptions(context));
  if (exitCode === 0) return realpathSync(stdout.replace(/\n$/, ''));
  if (/not a git repository|must be run in a work tree/.test(stderr)) return undefined;
  throw new UsageError(`git cannot read ${folder}: ${stderr.trim().replace(/^fatal: /, '')}`);
}

/** Fetches the commits behind some refs, without their files where the server allows it. */
async function fetchHistory({ repository, url, options }: Clone, refs: string[]): Promise<void> {
  // The URL may hold a token, so it is not written to the repository's config.
  const remote = [`url=${url}`, 'promisor=true'].flatMap((setting) => ['-c', `remote.searched.${setting}`]);
  const specs = refs.map((ref, index) => `+${ref}:refs/searched/${index}`);
  for (const index of refs.keys()) rmSync(join(repository, `refs/searched/${index}.lock`), { force: true });
  const fetch = ['fetch', '--quiet', '--no-tags', '--filter=tree:0', 'searched', ...specs];
  const { exitCode, stderr } = await attempt('git', [...inRepository(repository), ...remote, ...fetch], options);
  if (exitCode !== 0) throw new EnvironmentError(`cannot fetch the history of ${redactedUrl(url)}: ${stderr.trim()}`);
}

type Resolver = (name: string) => Promise<string | undefined>;

async function readRemote(clone: Clone, ends: Ends, context: BuildContext): Promise<Resolver> {
  const { repository, url, options } = clone;
  const split = (name: string): [string, string] => [name.replace(/[~^].*/, ''), name.replace(/^[^~^]*/, '')];
  const named = [ends.good, ends.bad].map((name) => split(name)[0]).filter((base) => !/^[0-9a-f]{7,39}$/.test(base));
  const commits = new Map<string, string>();
  for (const base of named) commits.set(base, (await findRef(url, base, context)).commit);
  using _task = context.progress.task(`fetching the history of ${redactedUrl(url)}`);
  // A remote cannot look up an abbreviated hash, so that commit must be in the history of the other end or of HEAD.
  await fetchHistory(clone, [...commits.values(), ...(named.length < 2 ? ['HEAD'] : [])]);
  return (name) => {
    const [base, suffix] = split(name);
    return resolveIn(inRepository(repository), `${commits.get(base) ?? base}${suffix}`, options);
  };
}

async function readLocal({ repository, url: folder, options }: Clone): Promise<Resolver> {
  await borrowObjects(repository, folder, options);
  const shallow = await gitPath(folder, 'shallow', options);
  if (existsSync(shallow)) cpSync(shallow, join(repository, 'shallow'));
  return (name) => resolveIn(['-C', folder], name, options);
}

/** Opens the history of a repository without changing it, and resolves the two ends. */
export async function openHistory(url: string, ends: Ends, context: BuildContext): Promise<History> {
  const label = `the history of ${redactedUrl(url)}`;
  const tree = await context.cache.tree({ kind: 'git', label, inputs: [url, 'history'] });
  try {
    const repository = join(tree.folder, 'repository');
    const options = { ...remoteOptions(context), cwd: tree.folder, descriptors: [tree.fd] };
    // Borrowed objects may have been pruned since the last search, and that search's marks are stale.
    for (const stale of isLocal(url) ? ['.'] : ['refs/bisect', 'BISECT_START'])
      rmSync(join(repository, stale), { recursive: true, force: true });
    await openRepository(repository, options);
    const clone = { repository, url, options };
    const resolve = await (isLocal(url) ? readLocal(clone) : readRemote(clone, ends, context));
    const find = async (end: keyof Ends): Promise<string> => {
      const commit = await resolve(ends[end]);
      if (!commit) throw new UsageError(`--${end} ${ends[end]} names no commit of ${redactedUrl(url)}`);
      return commit;
    };
    const git = async (...args: string[]): Promise<string[]> =>
      (await capture('git', [...inRepository(repository), ...args], options)).split('\n').filter(Boolean);
    return { ...tree, repository, options, git, good: await find('good'), bad: await find('bad') };
  } catch (error) {
    tree[Symbol.dispose]();
    throw error;
  }
}

/** Where the search starts: the good end, or the merge bases if it is not an ancestor of the bad end. */
export async function mergeBases({ repository, options, good, bad }: History): Promise<string[]> {
  const { stdout } = await attempt('git', [...inRepository(repository), 'merge-base', '--all', good, bad], options);
  const bases = stdout.split('\n').filter(Boolean);
  if (good === bad) throw new UsageError(`--good and --bad are the same commit, ${abbreviate(bad)}`);
  if (bases.includes(bad)) throw new UsageError('--bad is an ancestor of --good; are the two swapped?');
  if (bases.length > 0) return bases;
  const hint = existsSync(join(repository, 'shallow')) ? '; the clone is shallow, so run "git fetch --unshallow"' : '';
  throw new UsageError(`--good and --bad have no commit in common${hint}`);
}
