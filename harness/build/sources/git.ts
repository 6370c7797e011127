import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import { attempt, type SpawnOptions } from '../../host/subprocess.js';
import type { KernelSource } from '../../spec/project/kernel-source.js';
import type { Mirrors } from '../../spec/project/project.js';
import { rememberJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { claimIndex } from './copy-records.js';
import {
  borrowObjects,
  checkOutCommit,
  inRepository,
  isLocal,
  noRepository,
  openRepository,
} from './git-repository.js';
import type { SourceCode } from './source-code.js';

type GitSource = Extract<KernelSource, { type: 'tree' | 'git' }>;

const upstream = 'https://git.kernel.org/pub/scm/linux/kernel/git';
const treeUrls: Required<Mirrors> = {
  next: `${upstream}/next/linux-next.git`,
  mainline: `${upstream}/torvalds/linux.git`,
  stable: `${upstream}/stable/linux.git`,
};

/** Keeps git from prompting or waiting for ever. */
export const remoteOptions = ({ signal }: BuildContext): SpawnOptions => ({
  signal,
  env: { ...noRepository, GIT_TERMINAL_PROMPT: '0', GIT_HTTP_LOW_SPEED_LIMIT: '1', GIT_HTTP_LOW_SPEED_TIME: '600' },
});

/** Removes the password or token from a URL, so that it can be shown and stored. */
export const redactedUrl = (url: string): string => url.replace(/^(https?:\/\/)[^/]*@/, '$1');

/** Maps the full name of each matching remote ref to its commit. */
async function listRefs(url: string, patterns: string[], context: BuildContext): Promise<Map<string, string>> {
  const args = ['ls-remote', '--', url, ...patterns];
  const { exitCode, stdout, stderr } = await attempt('git', args, remoteOptions(context));
  if (exitCode !== 0) throw new EnvironmentError(`cannot reach ${redactedUrl(url)}: ${stderr.trim().split('\n')[0]}`);
  // A tag's commit follows the tag itself, as NAME^{}, and so replaces it.
  return new Map(
    [...stdout.matchAll(/^(\w+)\t(.+?)(?:\^\{\})?$/gm)].map(([, id, name]) => [name as string, id as string]),
  );
}

interface Revision {
  ref: string;
  commit: string;
  /** The name in results, if it is not the text that the user gave. */
  description?: string;
}

/** Resolves a branch, a tag or a full hash on a remote. */
export async function findRef(url: string, ref: string, context: BuildContext): Promise<Revision> {
  if (/^[0-9a-f]{40}$/.test(ref)) return { ref, commit: ref };
  const refs = await listRefs(url, [ref, `${ref}^{}`], context);
  for (const name of [ref, `refs/tags/${ref}`, `refs/heads/${ref}`]) {
    const commit = refs.get(name);
    if (commit) return { ref: name, commit };
  }
  const hint = /^[0-9a-f]{7,}$/.test(ref) ? '; a commit needs all 40 digits' : '';
  const old = ref.startsWith('next-') ? '; linux-next has none on holidays, and keeps about three months' : '';
  throw new UsageError(`${redactedUrl(url)} has no branch or tag "${ref}"${hint}${old}`);
}

async function newestNext(url: string, context: BuildContext): Promise<Revision> {
  const tags = [...(await listRefs(url, ['refs/tags/next-*'], context))].filter(([ref]) => /\/next-\d{8}$/.test(ref));
  const [ref, commit] = tags.sort(([a], [b]) => a.localeCompare(b)).at(-1) ?? [];
  if (!ref || !commit) throw new EnvironmentError(`${redactedUrl(url)} has no next-YYYYMMDD tag; is it linux-next?`);
  return { ref, commit, description: ref.replace('refs/tags/', '') };
}

/** Fetches one commit without history, so a rebased branch does no harm. */
async function fetchCommit(
  repository: string,
  url: string,
  { ref, commit }: Revision,
  options: SpawnOptions,
  context: BuildContext,
): Promise<void> {
  const git = inRepository(repository);
  const kept = `refs/kernrig/${commit}`;
  if ((await attempt('git', [...git, 'rev-parse', '--verify', '--quiet', kept], options)).exitCode === 0) return;
  using _task = context.progress.task(`fetching ${ref} from ${redactedUrl(url)}`);
  rmSync(join(repository, `${kept}.lock`), { force: true });
  const fetch = (what: string) =>
    attempt('git', [...git, 'fetch', '--quiet', '--depth=1', '--no-tags', '--', url, `+${what}:${kept}`], options);
  // Prefer the hash, since a branch may have moved. Not every server allows fetching by hash.
  const byCommit = await fetch(commit);
  const { exitCode, stderr } = byCommit.exitCode === 0 || ref === commit ? byCommit : await fetch(ref);
  if (exitCode !== 0) throw new EnvironmentError(`cannot fetch ${ref} from ${redactedUrl(url)}: ${stderr.trim()}`);
}

/** Fetches a commit, unless the repository is local, and checks it out if `into` is given. */
async function checkOut(
  url: string,
  revision: Revision,
  into: { folder: string; records: string } | undefined,
  context: BuildContext,
): Promise<void> {
  const local = isLocal(url);
  const inputs = local ? [url, 'lent'] : [url];
  using objects = await context.cache.tree({ kind: 'git', label: redactedUrl(url), inputs });
  const repository = join(objects.folder, 'repository');
  const options = { ...remoteOptions(context), descriptors: [objects.fd] };
  await openRepository(repository, options);
  if (local) await borrowObjects(repository, url, options);
  else await fetchCommit(repository, url, revision, options, context);
  if (!into) return;
  const { folder, records } = into;
  using _task = context.progress.task(`checking out ${revision.commit.slice(0, 12)}`);
  await checkOutCommit(repository, revision.commit, { folder, index: claimIndex(records) }, options);
}

export function urlOf(source: GitSource, mirrors: Mirrors): string {
  return source.type === 'git' ? source.url : (mirrors[source.tree] ?? treeUrls[source.tree]);
}

/** Tests for a commit by fetching it. Throws if the repository cannot be reached. */
export async function hasCommit(url: string, commit: string, context: BuildContext): Promise<boolean> {
  if (isLocal(url))
    return (
      (await attempt('git', ['-C', url, 'cat-file', '-e', `${commit}^{commit}`], remoteOptions(context))).exitCode === 0
    );
  try {
    await checkOut(url, { ref: commit, commit }, undefined, context);
    return true;
  } catch (error) {
    if (error instanceof EnvironmentError && /not our ref|unadvertised object|find remote ref/.test(error.message))
      return false;
    throw error;
  }
}

async function resolveSource(source: GitSource, url: string, context: BuildContext): Promise<Revision> {
  if (source.type === 'git')
    return { ...(await findRef(url, source.ref, context)), description: `git+${redactedUrl(url)}#${source.ref}` };
  const { tag, tree } = source;
  // A release tag never moves, so a second run needs no network.
  if (tag) return rememberJson(context.cache.note('tag', url, tag), () => findRef(url, tag, context));
  return tree === 'next' ? newestNext(url, context) : findRef(url, 'HEAD', context);
}

/** Resolves a well-known tree or a git URL to one commit; nothing is fetched until it is built. */
export async function gitSource(source: GitSource, mirrors: Mirrors, context: BuildContext): Promise<SourceCode> {
  const url = urlOf(source, mirrors);
  const revision = await resolveSource(source, url, context);
  return {
    family: redactedUrl(url),
    id: revision.commit,
    description: revision.description ?? source.text,
    commit: revision.commit,
    incremental: true,
    checkOut: (folder, records) => checkOut(url, revision, { folder, records }, context),
  };
}
