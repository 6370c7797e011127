import { writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { CodeError, UsageError } from '../errors.js';
import { scratchFolder } from '../host/scratch.js';
import { attempt, type Output } from '../host/subprocess.js';
import { displayPath } from '../spec/problems.js';
import { decodeText, readUserFile, sniffEncoding } from '../spec/text-file.js';
import { noRepository } from './sources/git.js';

export interface Patch {
  file: string;
  content: Buffer;
}

/** Reads a patch however it was saved. Its lines stay bytes, since the files it changes may be in any encoding. */
export function readPatch(file: string): Patch {
  const raw = readUserFile(file, 256);
  const bytes = sniffEncoding(raw) === 'utf-8' ? raw : Buffer.from(decodeText(raw, file));
  let text = bytes.toString('latin1').replace(/^\xef\xbb\xbf/, '');
  // A diff's own headers end in CR only if the whole file was converted.
  if (/^(\+\+\+ |diff --git )[^\r\n]*\r/m.test(text))
    text = text.replace(text.includes('\n') ? /\r(\n|$)/g : /\r/g, '\n');
  if (!/^(@@ -\d|diff --git )/m.test(text))
    throw new UsageError(`${displayPath(file)}: is not a patch: it holds no unified diff`);
  return { file, content: Buffer.from(text.endsWith('\n') ? text : `${text}\n`, 'latin1') };
}

async function gitApply(patch: Patch, tree: string, flags: string[]): Promise<Output> {
  await using scratch = await scratchFolder();
  const file = join(scratch.path, 'patch');
  writeFileSync(file, patch.content);
  // The tree is no repository, and must not be taken for a part of one around it.
  const env = {
    ...noRepository,
    GIT_CEILING_DIRECTORIES: dirname(tree),
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
  };
  return await attempt('git', ['apply', '--whitespace=nowarn', ...flags, file], { cwd: tree, env });
}

/** Every path that a patch reads or writes, both names of a renamed file included. */
export async function patchedPaths(patch: Patch, tree: string): Promise<string[]> {
  const paths = new Set<string>();
  for (const direction of [[], ['--reverse']]) {
    const { exitCode, stdout, stderr } = await gitApply(patch, tree, ['--numstat', '-z', ...direction]);
    if (exitCode !== 0)
      throw new CodeError(`${displayPath(patch.file)} is damaged: ${stderr.replace(/^error: /gm, '').trim()}`);
    for (const record of stdout.split('\0').filter(Boolean)) paths.add(record.replace(/^\S+\t\S+\t/, ''));
  }
  const outside = [...paths].find((path) => isAbsolute(path) || path.split('/').includes('..'));
  if (outside) throw new CodeError(`${displayPath(patch.file)} names ${outside}, which is outside the kernel's tree`);
  return [...paths];
}

/** Turns git's "patch failed: FILE:LINE" into the hunk's number and its place in the patch. */
function describeHunk(patch: Patch, path: string, line: string): string {
  let [current, number] = [false, 0];
  for (const [index, text] of patch.content.toString().split('\n').entries()) {
    const name = /^--- [^/]*\/([^\t]+)/.exec(text)?.[1];
    if (name !== undefined) [current, number] = [name === path, 0];
    const header = /^@@ -(\d+).*? @@/.exec(text);
    if (header) number++;
    if (current && header?.[1] === line)
      return `${path}: hunk ${number} (${header[0]}, line ${index + 1} of the patch) does not fit`;
  }
  return `${path}: the hunk at line ${line} does not fit`;
}

/** Applies a patch whole or not at all, with no fuzz. */
export async function applyPatch(patch: Patch, tree: string, source: string): Promise<void> {
  const { exitCode, stderr } = await gitApply(patch, tree, []);
  if (exitCode === 0) return;
  const name = displayPath(patch.file);
  if ((await gitApply(patch, tree, ['--reverse', '--check'])).exitCode === 0) {
    throw new CodeError(`${name} does not apply to ${source}: its changes are there already`);
  }
  const reasons = stderr
    .split('\n')
    .filter((line) => line !== '' && !line.endsWith('patch does not apply'))
    .map((line) => {
      const [, path, number] = /^error: patch failed: (.+):(\d+)$/.exec(line) ?? [];
      return `  ${path && number ? describeHunk(patch, path, number) : line.replace(/^error: /, '')}`;
    });
  throw new CodeError(`${name} does not apply to ${source}:\n${reasons.join('\n')}`);
}
