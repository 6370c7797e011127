import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { digestFile } from '../../base/digest.js';
import { readJson, writeJson } from './json-file.js';

/** What an artifact held when it was published. */
export interface Manifest<T> {
  label: string;
  facts: T;
  files: Record<string, { size: number; mtime: number; digest?: string }>;
}

export const manifestName = 'manifest.json';

/** Larger files are guests' memory, which is quicker to make again than to read. */
const largestDigested = 2 ** 28;

/** Records every file in a finished artifact. */
export function writeManifest<T>(folder: string, label: string, facts: T): Manifest<T> {
  const files: Manifest<T>['files'] = {};
  const visit = (prefix: string): void => {
    for (const entry of readdirSync(join(folder, prefix), { withFileTypes: true })) {
      const name = prefix + entry.name;
      if (entry.isDirectory()) visit(`${name}/`);
      if (!entry.isFile()) continue;
      const { size, mtimeMs } = lstatSync(join(folder, name));
      // A kernel travels with its modules, and may lose its times on the way.
      const digest =
        /^(modules\/|$)/.test(prefix) && size < largestDigested ? digestFile(join(folder, name)) : undefined;
      files[name] = { size, mtime: mtimeMs, digest };
    }
  };
  visit('');
  const manifest = { label, facts, files };
  writeJson(join(folder, manifestName), manifest);
  return manifest;
}

/** The manifest of an artifact that is still whole. A file whose time changed, as in a copy, is read to be sure. */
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
