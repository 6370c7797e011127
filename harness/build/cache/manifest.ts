import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { digestFile } from '../../base/digest.js';
import { readJson, writeJson } from './json-file.js';

/** Lists an artifact's files as they were published. */
export interface Manifest<T> {
  label: string;
  facts: T;
  files: Record<string, { size: number; mtime: number; digest?: string }>;
}

export const manifestName = 'manifest.json';

/** Larger files are snapshots of guest memory, which are quicker to recreate than to hash. */
const largestDigested = 2 ** 28;

export function writeManifest<T>(folder: string, label: string, facts: T): Manifest<T> {
  const files: Manifest<T>['files'] = {};
  const walk = (prefix: string): void => {
    for (const entry of readdirSync(join(folder, prefix), { withFileTypes: true })) {
      const name = prefix + entry.name;
      if (entry.isDirectory()) walk(`${name}/`);
      if (!entry.isFile()) continue;
      const { size, mtimeMs } = lstatSync(join(folder, name));
      // Top-level files and modules get digests, since copying a kernel to another host may change their mtimes.
      const digest =
        /^(modules\/|$)/.test(prefix) && size < largestDigested ? digestFile(join(folder, name)) : undefined;
      files[name] = { size, mtime: mtimeMs, digest };
    }
  };
  walk('');
  const manifest = { label, facts, files };
  writeJson(join(folder, manifestName), manifest);
  return manifest;
}

/** Returns the manifest if the artifact is intact. A file whose mtime changed is checked by its digest. */
export function verifiedManifest<T>(folder: string): Manifest<T> | undefined {
  const manifest = readJson<Manifest<T>>(join(folder, manifestName));
  if (!manifest?.files) return undefined;
  for (const [name, { size, mtime, digest }] of Object.entries(manifest.files)) {
    const path = `${folder}/${name}`;
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.size !== size) return undefined;
    if (stats.mtimeMs !== mtime && (digest === undefined || digestFile(path) !== digest)) return undefined;
  }
  return manifest;
}
