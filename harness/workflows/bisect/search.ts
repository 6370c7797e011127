import type { History } from './history.js';

export type Mark = 'good' | 'bad' | 'skip';

/**
 * Drives git bisect from some good ancestors of the bad end. Returns the commits that may be the first bad one,
 * newest first: one, unless some were skipped. The same marks lead through the same commits.
 */
export async function search(
  { git, bad: badEnd }: Pick<History, 'git' | 'bad'>,
  bases: readonly string[],
  markOf: (commit: string, left: number) => Promise<Mark>,
): Promise<string[]> {
  const [good, skipped] = [[...bases], new Set<string>()];
  let bad = badEnd;
  let next = ['start', '--no-checkout', bad, ...good, '--'];
  // git bisect wants a HEAD to go back to.
  await git('update-ref', '--no-deref', 'HEAD', bad);
  for (;;) {
    // git reports the end of a search only in prose, and with a diff that a fetched history has no files for.
    const suspects = await git('rev-list', '--topo-order', bad, '--not', ...good, '--');
    const open = suspects.filter((commit) => commit !== bad && !skipped.has(commit));
    if (open.length === 0) return suspects;
    await git('bisect', ...next);
    const [commit = ''] = await git('rev-parse', 'BISECT_HEAD');
    if (!open.includes(commit)) throw new Error(`git bisect chose ${commit}, which is not in question`);
    const mark = await markOf(commit, open.length);
    if (mark === 'good') good.push(commit);
    else if (mark === 'bad') bad = commit;
    else skipped.add(commit);
    next = [mark, commit];
  }
}
