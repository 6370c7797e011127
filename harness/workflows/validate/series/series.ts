import { existsSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { counted } from '../../../base/counted.js';
import { displayPath } from '../../../base/display-path.js';
import { UsageError } from '../../../base/errors.js';
import { isKernelTree } from '../../../build/sources/folder.js';
import { commitIn, isGitTree } from '../../../build/sources/local-git.js';
import { fetchThread, isMessageId } from './b4.js';
import { commitsOf, isRange, type LocalChanges, uncommittedChanges } from './commits.js';
import { mailsInFile, patchFilesIn, quiltSeries } from './files.js';
import type { Mail } from './mail.js';
import { type OrderedSeries, orderNamed, orderSeries } from './order.js';
import { placeResent, resentNotes } from './resent.js';
import { isCover } from './thread.js';

/** The patches that a command names, in the order in which they apply. */
export interface PatchSeries {
  title: string;
  patches: Mail[];
  /** The series' base commit, and the local tree if the series came from one. */
  base?: { commit: string; tree?: string };
  notes: string[];
}

/** The patches from one argument. `named` marks a file with one mail, which may form a series with other arguments. */
interface Part extends OrderedSeries {
  base?: PatchSeries['base'];
  title?: string;
  named?: boolean;
}

const local = ({ base, ...rest }: LocalChanges, tree: string, title?: string): Part => ({
  ...rest,
  title,
  base: { commit: base, tree },
});

function single(mails: Mail[], origin: string): Part {
  const [only] = mails;
  if (!only || mails.length > 1) return orderSeries(mails, origin);
  if (isCover(only)) return { cover: only, patches: [], notes: [], named: true };
  if (only.diff === '') throw new UsageError(`${origin}: is not a patch: it holds no unified diff`);
  return { patches: [only], notes: [], named: true };
}

async function readFolder(folder: string, signal: AbortSignal): Promise<Part> {
  if (isGitTree(folder)) return local(await uncommittedChanges(folder, signal), folder);
  if (isKernelTree(folder))
    throw new UsageError(
      `${displayPath(folder)} is a kernel's source with no git history to tell its changes by; give it to --kernel, and name a patch`,
    );
  const listed = quiltSeries(folder);
  const parts: Mail[][] = [];
  for (const file of listed ?? patchFilesIn(folder)) parts.push(await mailsInFile(file, signal));
  if (!listed) return orderSeries(parts.flat(), displayPath(folder));
  const read = parts.map((mails, at) => single(mails, displayPath(listed[at] ?? '')));
  return { cover: read.find(({ cover }) => cover)?.cover, patches: read.flatMap(({ patches }) => patches), notes: [] };
}

async function readPart(text: string, tree: string | undefined, signal: AbortSignal): Promise<Part> {
  if (text === '-') return single(await mailsInFile(text, signal), 'stdin');
  if (existsSync(text)) {
    if (statSync(text).isDirectory()) return readFolder(resolve(text), signal);
    return single(await mailsInFile(text, signal), displayPath(text));
  }
  if (isMessageId(text)) return orderSeries(await fetchThread(text, signal), text);
  if (isRange(text)) {
    if (!tree)
      throw new UsageError(
        `${text} is no file; for a range of commits, give --kernel a git tree, or run kernrig in one`,
      );
    const changes = await commitsOf(text, tree, signal);
    return local(changes, tree, changes.patches.length > 1 ? text : undefined);
  }
  const commit = tree && /^\w[\w./~^-]*$/.test(text) && (await commitIn(tree, text));
  throw new UsageError(
    `${text}: no such file${commit ? `; for that commit write '${text}^!', and for those after it ${text}..` : ''}`,
  );
}

/** `git format-patch --base` writes its lines at the end of the cover letter, or else of the first patch. */
function statedBase(mails: Mail[]): { commit?: string; notes: string[] } {
  const commit = mails.map(({ text }) => /^base-commit: ([0-9a-f]{7,64})[ \t]*$/m.exec(text)?.[1]).find(Boolean);
  const needed = new Set(mails.flatMap(({ text }) => text.match(/^prerequisite-patch-id: \w+/gm) ?? [])).size;
  const note = `the series names ${counted(needed, 'other patch', 'other patches')} that it needs, which --patch can add to both sides`;
  return { commit, notes: needed > 0 ? [note] : [] };
}

/**
 * Reads the arguments of `validate`: files, folders, commit ranges and message ids. Ranges refer to the git tree
 * `tree`. With no argument, the series is that tree's uncommitted changes.
 */
export async function readSeries(args: string[], tree: string | undefined, signal: AbortSignal): Promise<PatchSeries> {
  if (args.length === 0 && !tree)
    throw new UsageError(
      'name a patch, a mailbox, a folder of patches or a range of commits; for uncommitted changes, give --kernel a git tree',
    );
  const parts: Part[] = [];
  for (const text of args.length > 0 ? args : [tree as string]) parts.push(await readPart(text, tree, signal));

  const given = placeResent(
    parts.flatMap(({ patches }) => patches),
    parts.flatMap(({ named, patches }) => (named ? patches : [])),
  );
  const patches = parts.every(({ named }) => named) ? orderNamed(given) : given;
  const [first] = patches;
  if (!first) throw new UsageError(`${args.join(', ')}: holds a cover letter and no patch`);
  const cover = parts.find((part) => part.cover)?.cover;
  const stated = statedBase([cover, first, first.replaces].filter((it) => it !== undefined));
  // An unedited cover letter has the subject "*** SUBJECT HERE ***".
  const heading = parts[0]?.title ?? (cover?.subject.startsWith('***') ? undefined : cover?.subject);
  const name = first.subject === first.origin ? basename(first.subject) : first.subject;
  return {
    title: heading ?? `${name}${patches.length > 1 ? `, and ${patches.length - 1} more` : ''}`,
    patches,
    base: parts[0]?.base ?? (stated.commit ? { commit: stated.commit } : undefined),
    notes: [...parts.flatMap(({ notes }) => notes), ...resentNotes(patches), ...stated.notes],
  };
}
