import { EnvironmentError, UsageError } from '../../base/errors.js';
import type { Progress } from '../../host/progress.js';
import type { Bisection } from '../../results/results.js';
import type { CommitRun } from './commit-tester.js';
import { abbreviate, type History, mergeBases } from './history.js';
import type { Journal } from './journal.js';
import { type Mark, search } from './search.js';
import type { BisectStrategy, CommitVerdict } from './strategy.js';

export interface Bisected {
  bisection: Bisection;
  /** A run of the earliest commit that is known to be bad. */
  evidence?: CommitRun;
  /** Whether errors on the host kept the search from naming a commit. */
  unlucky: boolean;
}

/** Confirms the ends and searches between them, or resumes from the journal. */
export async function findFirstBad(
  history: History,
  strategy: BisectStrategy,
  journal: Journal,
  progress: Progress,
): Promise<Bisected> {
  const { git, good, bad } = history;
  const { commits } = journal;
  const bases = await mergeBases(history);
  // git log would read the mailmap, which a fetched history does not have.
  const subjectOf = async (commit: string): Promise<string> =>
    (await git('rev-list', '-1', '--format=%s', commit, '--'))[1] ?? '';
  const tell = (commit: string, { mark, reason }: CommitVerdict): void =>
    progress.note(`${abbreviate(commit)} ${mark}: ${reason}`);

  if (journal.regression) progress.note(`resuming, with ${Object.keys(commits).length} commits judged`);
  journal.regression ??= await strategy.confirm();
  const regression = journal.regression;
  commits[bad] ??= regression.ends.bad;
  commits[good] ??= regression.ends.good;
  journal.save();
  progress.note(`looking for ${regression.description}`);
  for (const [commit, verdict] of Object.entries(commits)) tell(commit, verdict);

  async function judge(commit: string, purpose: string): Promise<CommitVerdict> {
    progress.note(`testing ${abbreviate(commit)} ${await subjectOf(commit)} (${purpose})`);
    const verdict = await strategy.judge(commit, regression).catch((error): CommitVerdict => {
      // The suite worked at both ends, so this commit must lack an option, a module or a parameter.
      if (error instanceof UsageError) return { mark: 'skip', reason: error.message.split('\n')[0] ?? '' };
      throw error;
    });
    tell(commit, verdict);
    return verdict;
  }

  async function markOf(commit: string, purpose: string): Promise<Mark> {
    commits[commit] ??= await judge(commit, purpose);
    journal.save();
    return commits[commit].mark;
  }

  async function checkBases(): Promise<void> {
    for (const base of bases) {
      const mark = await markOf(base, 'where the two ends parted');
      if (mark === 'good') continue;
      const { reason, unlucky } = commits[base] as CommitVerdict;
      if (unlucky) throw new EnvironmentError(`${abbreviate(base)} cannot be tested: ${reason}`);
      journal.discard();
      const lead = base === good ? '--good' : '--good is no ancestor of --bad, and their merge base';
      const state = mark === 'bad' ? 'is bad' : 'cannot be judged';
      throw new UsageError(`${lead} ${abbreviate(base)} ${state}: ${reason}; give an older commit as --good`);
    }
  }

  /** Retests the culprit's parents, because a bad commit that passed by chance would put the blame on its child. */
  async function parentsHold(culprit: string): Promise<boolean> {
    for (const parent of await git('rev-parse', `${culprit}^@`)) {
      if (commits[parent]?.mark !== 'good') continue;
      const again = await judge(parent, 'once more, as the last good one');
      if (again.mark !== 'bad') continue;
      commits[parent] = again;
      journal.save();
      return false;
    }
    return true;
  }

  let suspects: string[];
  do {
    await checkBases();
    suspects = await search(history, bases, (commit, left) =>
      markOf(commit, `${left} left, about ${Math.ceil(Math.log2(left + 1))} to test`),
    );
  } while (suspects.length === 1 && !(await parentsHold(suspects[0] as string)));

  const tested: Bisection['commits'] = [];
  for (const [commit, { mark, reason }] of Object.entries(commits))
    tested.push({ commit, subject: await subjectOf(commit), mark, reason });
  const unlucky = suspects.some((commit) => commits[commit]?.unlucky);
  if (!unlucky) journal.discard();
  const [newest = bad] = suspects;
  const firstBad = suspects.length === 1 ? newest : undefined;
  return {
    bisection: { good, bad, sought: regression.description, firstBad, suspects, commits: tested },
    evidence: commits[newest]?.evidence,
    unlucky,
  };
}

/** The summary that ends the output. */
export function describeBisection({ sought, firstBad, suspects, commits }: Bisection): string[] {
  const row = ({ commit, mark, subject, reason }: Bisection['commits'][number]): string =>
    `  ${mark.padEnd(4)} ${abbreviate(commit)} ${subject}: ${reason}`;
  const subjectOf = (wanted: string): string => commits.find(({ commit }) => commit === wanted)?.subject ?? '';
  const verdict = firstBad
    ? [`${firstBad} is the first bad commit`, `  ${subjectOf(firstBad)}`]
    : [
        `the first bad commit is one of these ${suspects.length}, of which all but the first were skipped:`,
        ...suspects.map((commit) => `  ${commit} ${subjectOf(commit)}`),
      ];
  return [`looked for ${sought}`, ...commits.map(row), '', ...verdict];
}
