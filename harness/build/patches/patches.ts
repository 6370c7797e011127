import { writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { CodeError, UsageError } from '../../base/errors.js';
import { declaredEncoding, decodeText, readUserFile, refuseNul } from '../../base/text-file.js';
import { scratchFolder } from '../../host/scratch.js';
import { attempt, type Output } from '../../host/subprocess.js';
import { noRepository, noSettings } from '../sources/git-repository.js';
import { parseDiff, stripLevel } from './diff.js';
import { describeDamage, describeRejection, hunkLocation, type PatchedTree } from './explain.js';

export interface Patch {
  /** The name to use in messages. */
  name: string;
  content: Buffer;
}

export class PatchError extends CodeError {
  constructor(
    readonly patch: Patch,
    why: string,
  ) {
    super(`${patch.name} ${why}`);
  }
}

export const containsDiff = (text: string): boolean => /^(@@ -\d|diff --git )/m.test(text);

/**
 * Undoes UTF-16, a byte order mark and CRLF in a patch or a mailbox. The result is a Latin-1 string of bytes, since the
 * patched files may be in any encoding.
 */
export function patchText(raw: Buffer, file: string): string {
  const bytes = declaredEncoding(raw) === 'utf-8' ? raw : Buffer.from(decodeText(raw, file));
  let text = bytes.toString('latin1').replace(/^\xef\xbb\xbf/, '');
  // A hunk or an attachment may contain NULs, so only the first line is checked.
  refuseNul(text.slice(0, text.indexOf('\n') + 2), file);
  // A diff's own headers end in CR only if the whole file was converted.
  if (/^(\+\+\+ |diff --git |Subject: )[^\r\n]*\r/m.test(text))
    text = text.replace(text.includes('\n') ? /\r(\n|$)/g : /\r/g, '\n');
  return text.endsWith('\n') ? text : `${text}\n`;
}

export function readPatch(file: string): Patch {
  const text = patchText(readUserFile(file, 256), file);
  if (!containsDiff(text)) throw new UsageError(`${displayPath(file)}: is not a patch: it holds no unified diff`);
  return { name: displayPath(file), content: Buffer.from(text, 'latin1') };
}

/** Reads one of the patches that `kernrig.yaml` lists. */
export function readProjectPatch(file: string): Patch {
  return { ...readPatch(file), name: `the project's own patch ${displayPath(file)}` };
}

async function gitApply(content: Buffer, tree: string, flags: string[]): Promise<Output> {
  await using scratch = await scratchFolder();
  const file = join(scratch.path, 'patch');
  writeFileSync(file, content);
  // The tree is not a repository, and git must not use one that surrounds it.
  const env = { ...noRepository, ...noSettings, GIT_CEILING_DIRECTORIES: dirname(tree) };
  const args = ['apply', '--whitespace=nowarn', `-p${stripLevel(content)}`, ...flags, file];
  return await attempt('git', args, { cwd: tree, env });
}

const listed = (lines: string[]): string => lines.map((line) => `\n  ${line}`).join('');

const gitErrors = (stderr: string): string[] =>
  stderr
    .split('\n')
    .filter((line) => line !== '' && !line.startsWith('warning: ') && !line.endsWith('patch does not apply'))
    .map((line) => line.replace(/^error: /, ''));

function damageIn({ content }: Patch): string[] {
  const lines = content.toString('latin1').split('\n').slice(0, -1);
  return parseDiff(content).flatMap((file) =>
    file.hunks.filter(({ brokenAt }) => brokenAt).map((hunk) => describeDamage(file, hunk, lines)),
  );
}

/** Every path that a patch reads or writes, both names of a renamed file included. */
export async function patchedPaths(patch: Patch, tree: string): Promise<string[]> {
  const paths = new Set<string>();
  for (const direction of [[], ['--reverse']]) {
    const { exitCode, stdout, stderr } = await gitApply(patch.content, tree, ['--numstat', '-z', ...direction]);
    if (exitCode !== 0) {
      const damage = damageIn(patch);
      const reasons = damage.length > 0 ? damage.slice(0, 10) : gitErrors(stderr);
      throw new PatchError(patch, `is damaged:${listed(reasons)}`);
    }
    for (const record of stdout.split('\0').filter(Boolean)) paths.add(record.replace(/^\S+\t\S+\t/, ''));
  }
  const outside = [...paths].find((path) => isAbsolute(path) || path.split('/').includes('..'));
  if (outside) throw new PatchError(patch, `names ${outside}, which is outside the kernel's tree`);
  return [...paths];
}

/** Applies a patch atomically and with no fuzz. `later` are the rest of the series. */
export async function applyPatch(patch: Patch, later: Patch[], tree: PatchedTree, source: string): Promise<void> {
  const { exitCode, stderr } = await gitApply(patch.content, tree.src, []);
  if (exitCode === 0) return;
  const files = parseDiff(patch.content);

  // If the whole series is applied already, its later patches may have changed this patch's lines.
  for (const undone of later.length > 0 ? [[patch], [patch, ...later]] : [[patch]]) {
    const content = Buffer.concat(undone.map((it) => it.content));
    if ((await gitApply(content, tree.src, ['--reverse', '--check'])).exitCode !== 0) continue;
    const places = files.slice(0, 10).map((file) => `${hunkLocation(file, file.hunks[0])} is applied already`);
    throw new PatchError(patch, `does not apply to ${source}: its changes are there already${listed(places)}`);
  }

  const reasons = gitErrors(stderr).map((message) => {
    const [, failed, start] = /^patch failed: (.+):(\d+)$/.exec(message) ?? [];
    const path =
      failed ?? /^(.+): (?:already exists in working directory|No such file or directory)$/.exec(message)?.[1];
    const file = files.find(({ from, to }) => path !== undefined && (from ?? to) === path);
    const hunk = failed ? file?.hunks.find((it) => it.start === Number(start)) : file?.hunks[0];
    return file ? describeRejection(file, hunk, tree) : message;
  });
  throw new PatchError(patch, `does not apply to ${source}:${listed(reasons)}`);
}
