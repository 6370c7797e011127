import {
  chmodSync,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { digestFile, racyWindowMs } from '../../base/digest.js';
import { EnvironmentError } from '../../base/errors.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { mayFollow } from './private-links.js';

/** Maps each source path to its digest (with `x` before it if executable), or to `>` and a symlink's target. */
export type FolderContent = Record<string, string>;

const neverSource =
  /^(\.git|\.kernrig|node_modules|\.tmp_.*|\..+\.(cmd|d|swp)|.+\.(ko|mod|mod\.c)|modules\.order|Module\.symvers)$/;
const kernelProducts =
  /^(\.config(\.old)?|\.version|vmlinux.*|System\.map|include\/config|(arch\/[^/]+\/)?include\/generated)$/;

/**
 * Lists a user's folder without build products. A digest is reused while the file's inode, size and ctime are
 * unchanged; unlike mtime, ctime cannot be set back. A module's symlinks may point outside its folder, so they are
 * followed. A kernel's symlinks are kept.
 */
export async function scanFolder(
  root: string,
  kind: 'kernel' | 'module',
  context: BuildContext,
): Promise<FolderContent> {
  const memoFile = context.cache.note('digests', root);
  const known = readJson<Record<string, [stamp: string, digest: string]>>(memoFile) ?? {};
  const memo: typeof known = {};
  const content: FolderContent = {};
  const settled = Date.now() - racyWindowMs;
  let changed = false;

  async function walk(prefix: string, ancestors: string[]): Promise<void> {
    const real = realpathSync(join(root, prefix));
    if (ancestors.includes(real) || real === context.cache.folder) return;
    const names = new Set(readdirSync(real).sort());
    const isOutput =
      (names.has('.config') && names.has('source')) || (names.has('results.json') && names.has('junit.xml'));
    if (prefix !== '' && isOutput) return;
    await setImmediate();
    context.signal.throwIfAborted();
    for (const name of names) {
      const path = prefix + name;
      if (neverSource.test(name) || names.has(`.${name}.cmd`) || (kind === 'kernel' && kernelProducts.test(path)))
        continue;
      const file = `${real}/${name}`;
      const stats =
        kind === 'kernel' || !existsSync(file) ? lstatSync(file, { throwIfNoEntry: false }) : statSync(file);
      if (kind === 'module' && !context.unconfined && !mayFollow(root, path, file)) continue;
      if (stats?.isDirectory()) await walk(`${path}/`, [...ancestors, real]);
      else if (stats?.isSymbolicLink() && kind === 'kernel') content[path] = `>${readlinkSync(file)}`;
      else if (stats?.isFile()) {
        const stamp = `${stats.ino}:${stats.size}:${stats.ctimeMs}`;
        const remembered = known[path]?.[0] === stamp ? known[path][1] : undefined;
        const digest = remembered ?? digestFile(file);
        if (stats.ctimeMs < settled) memo[path] = [stamp, digest];
        changed ||= remembered === undefined;
        content[path] = stats.mode & 0o100 ? `x${digest}` : digest;
      }
    }
  }

  await walk('', []);
  if (changed) writeJson(memoFile, memo);
  return content;
}

/** Updates a copy from `before` to `content`, and touches only the files that differ. */
export async function syncFolder(
  root: string,
  copy: string,
  content: FolderContent,
  before: FolderContent,
  signal: AbortSignal,
): Promise<void> {
  for (const path of Object.keys(before)) if (!Object.hasOwn(content, path)) rmSync(join(copy, path), { force: true });
  let copied = 0;
  for (const [path, entry] of Object.entries(content)) {
    if (before[path] === entry) continue;
    if (++copied % 500 === 0) await setImmediate(undefined, { signal });
    const target = join(copy, path);
    rmSync(target, { force: true, recursive: true });
    mkdirSync(dirname(target), { recursive: true });
    if (entry.startsWith('>')) {
      symlinkSync(entry.slice(1), target);
      continue;
    }
    copyFileSync(join(root, path), target);
    chmodSync(target, entry.startsWith('x') ? 0o755 : 0o644);
    // Otherwise the build would be cached under the wrong key.
    if (!entry.endsWith(digestFile(target))) {
      throw new EnvironmentError(`${join(root, path)} changed while it was being copied; run again`);
    }
  }
}
