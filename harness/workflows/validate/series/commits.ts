import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../../../base/errors.js';
import { commitIn, runGit, workingIndex } from '../../../build/sources/local-git.js';
import { scratchFolder } from '../../../host/scratch.js';
import { type Mail, readMail } from './mail.js';

/** Changes of a local tree, and the commit that they start from. */
export interface LocalChanges {
  base: string;
  patches: Mail[];
  notes: string[];
}

/** `A..B`, `A...B`, `A..` or `A^!`; not a path such as `../x`. */
export const isRange = (text: string): boolean =>
  /^[^\s./-]\S*?(\.\.\.?(?![./])\S*|\^!)$/.test(text) && !text.includes('/..');

// Git's plumbing, unlike format-patch and diff, takes no prefixes, colours or converters from the user's settings.
const asPatch = ['--patch', '--binary', '--find-renames'];

/** The diff goes through a file, which keeps bytes that are not UTF-8. */
async function diffOf(git: (args: string[]) => Promise<string>, command: string, args: string[]): Promise<string> {
  await using scratch = await scratchFolder();
  const file = join(scratch.path, 'diff');
  await git([command, ...asPatch, `--output=${file}`, ...args]);
  return readFileSync(file, 'latin1');
}

/** The commits of a range, starting from the merge base of its ends. */
export async function commitsOf(range: string, tree: string, signal: AbortSignal): Promise<LocalChanges> {
  const git = (args: string[]): Promise<string> => runGit(tree, args, { signal });
  const ends = range.endsWith('^!') ? [range.slice(0, -1), range.slice(0, -2)] : range.split(/\.\.\.?/, 2);
  const commits: string[] = [];
  for (const name of ends) {
    const commit = await commitIn(tree, name || 'HEAD');
    if (!commit) throw new UsageError(`${range} is no file, and ${tree} has no commit "${name}"`);
    commits.push(commit);
  }
  const [from, to] = commits as [string, string];
  const listed = (await git(['rev-list', '--reverse', '--topo-order', '--parents', `${from}..${to}`])).split('\n');
  const rows = listed.filter(Boolean).map((line) => line.split(' '));
  if (rows.length === 0) throw new UsageError(`${range} holds no commit`);
  if (rows.some((row) => row.length === 1)) throw new UsageError(`the ends of ${range} have no history in common`);
  const base = (await git(['merge-base', from, to])).trim();

  const patches: Mail[] = [];
  const merged = rows.some((row) => row.length > 2);
  for (const args of merged ? [[base, to]] : rows.map(([commit = '']) => ['--pretty=email', '--stat', commit])) {
    const whole = (await diffOf(git, 'diff-tree', args)).replace(/^From \w+ .*\n/, '');
    const diff = merged ? whole : await diffOf(git, 'diff-tree', ['--no-commit-id', ...args.slice(-1)]);
    // A diff that the message quotes is no part of the commit.
    const message = whole.slice(0, whole.length - diff.length).replace(/^(?=diff |--- \S|\+\+\+ |@@ -)/gm, ' ');
    const mail = await readMail(message + diff, range, signal);
    if (mail.diff !== '') patches.push({ ...mail, reply: false, mailed: false });
  }
  if (patches.length === 0) throw new UsageError(`${range} changes no file`);
  return { base, patches, notes: merged ? [`${range} holds a merge, so it is taken as one patch`] : [] };
}

/** A tree's changes since HEAD, staged or not, including new source files. */
export async function uncommittedChanges(tree: string, signal: AbortSignal): Promise<LocalChanges> {
  const base = await commitIn(tree, 'HEAD');
  if (!base) throw new UsageError(`${tree} has no commit yet`);
  await using index = await workingIndex(tree, signal);
  const diff = await diffOf(index.git, 'diff-index', ['--cached', base]);
  if (diff === '')
    throw new UsageError(`${tree} has no uncommitted changes; name patches, or commits such as HEAD~1..`);
  const included = index.untracked.slice(0, 10).join(', ');
  const notes = included ? [`new files that git does not track are included: ${included}`] : [];
  return { base, patches: [await readMail(diff, 'uncommitted changes', signal)], notes };
}
