import { existsSync, readdirSync, renameSync, rmdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { digestFile, racyWindowMs } from '../../base/digest.js';
import { UsageError } from '../../base/errors.js';
import { attempt } from '../../host/subprocess.js';
import { requireProgram } from '../../host/tools.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { isKernelTree } from './folder.js';
import type { SourceCode } from './source-code.js';

/** Unpacks a kernel tarball, with or without a top folder, into the empty `folder`. */
export async function unpack(tarball: string, folder: string, records: string, context: BuildContext): Promise<void> {
  using _task = context.progress.task(`unpacking ${basename(tarball)}`);
  const xz = /\.t?xz$/.test(tarball) && requireProgram('xz') ? ['--use-compress-program', 'xz -T0'] : [];
  // --touch: an archive's old times would make objects of an earlier build look up to date.
  const args = ['--extract', '--touch', '--no-same-owner', '--force-local', ...xz, '--file', tarball];
  const { exitCode, stderr } = await attempt('tar', args, { cwd: records, signal: context.signal });
  if (exitCode !== 0) throw new UsageError(`cannot unpack ${tarball}: ${stderr.trim()}`);
  const top = [records, ...readdirSync(records).map((name) => join(records, name))].find(isKernelTree);
  if (!top) throw new UsageError(`${tarball} holds no kernel source: there is no Kconfig and Makefile at its top`);
  if (existsSync(folder)) rmdirSync(folder);
  renameSync(top, folder);
}

/** The digest of a large file, which is read again only after it has changed. */
export function digestOnce(path: string, context: BuildContext): string {
  const { ino, size, ctimeMs } = statSync(path);
  const memo = context.cache.note('tarball', path, ino, size, ctimeMs);
  const id = readJson<string>(memo) ?? digestFile(path);
  if (ctimeMs < Date.now() - racyWindowMs) writeJson(memo, id);
  return id;
}

export function tarballSource(path: string, context: BuildContext): SourceCode {
  return {
    family: path,
    id: digestOnce(path, context),
    description: path,
    incremental: false,
    checkOut: (folder, records) => unpack(path, folder, records, context),
  };
}
