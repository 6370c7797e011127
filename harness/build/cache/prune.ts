import { existsSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { tryLock } from '../../host/lock.js';
import { attempt } from '../../host/subprocess.js';
import { readIfThere } from '../../host/whole-file.js';
import { readJson, writeJson } from './json-file.js';
import { type Manifest, manifestName } from './manifest.js';

export interface CacheEntry {
  name: string;
  folder: string;
  kind: string;
  label: string;
  bytes: number;
  lastUsed: Date;
  /** A killed run left the entry half built or half removed. */
  debris: boolean;
}

const useLock = (cache: string, name: string): string => join(cache, 'locks', `${name}.use`);

function labelOf(folder: string): string {
  return readJson<Manifest<unknown>>(join(folder, manifestName))?.label ?? readIfThere(join(folder, 'label')) ?? '';
}

/** Sets the entries' sizes. A file that several of them share counts for the last, whose removal would free it. */
async function measure(entries: CacheEntry[]): Promise<void> {
  const input = entries
    .map(({ folder }) => `${folder}\0`)
    .reverse()
    .join('');
  // Files may vanish under du while another run builds; its totals are still good.
  const { stdout } = await attempt('du', ['-sk', '--null', '--files0-from=-'], { input: Buffer.from(input) });
  const sizes = new Map([...stdout.matchAll(/(\d+)\t([^\0]+)/g)].map(([, size, folder]) => [folder, Number(size)]));
  for (const entry of entries) entry.bytes = (sizes.get(entry.folder) ?? 0) * 1024;
}

/** Every artifact and build tree, the least recently used first. */
export async function listCache(cache: string): Promise<CacheEntry[]> {
  const entries: CacheEntry[] = [];
  for (const area of ['artifacts', 'trees']) {
    for (const fileName of existsSync(join(cache, area)) ? readdirSync(join(cache, area)) : []) {
      const [, name, kind, suffix] = /^(([a-z-]+)-[0-9a-f]{24})(\.draft|\.gone)?$/.exec(fileName) ?? [];
      if (name === undefined || kind === undefined) continue;
      const folder = join(cache, area, fileName);
      entries.push({
        name,
        folder,
        kind: area === 'trees' ? `${kind} tree` : kind,
        label: suffix ? '(unfinished)' : labelOf(folder),
        bytes: 0,
        lastUsed: statSync(useLock(cache, name), { throwIfNoEntry: false })?.mtime ?? new Date(0),
        debris: suffix !== undefined,
      });
    }
  }
  await measure(entries.sort((a, b) => a.lastUsed.getTime() - b.lastUsed.getTime()));
  return entries;
}

async function remove(cache: string, { name, folder, debris }: CacheEntry): Promise<boolean> {
  using unused = await tryLock(useLock(cache, name));
  if (!unused) return false;
  // Rename first, so that a half-removed tree is never taken for a whole one.
  const doomed = debris ? folder : `${folder}.gone`;
  if (!debris && existsSync(folder)) {
    await rm(doomed, { recursive: true, force: true });
    renameSync(folder, doomed);
  }
  await rm(doomed, { recursive: true, force: true });
  return true;
}

export interface PruneLimits {
  maxBytes?: number;
  unusedSince?: Date;
}

/** Removes debris, old entries, and then the least recently used until the cache fits. Entries in use are kept. */
export async function pruneCache(
  cache: string,
  { maxBytes = Number.POSITIVE_INFINITY, unusedSince = new Date(0) }: PruneLimits,
): Promise<{ removed: CacheEntry[]; spared: CacheEntry[]; bytesLeft: number }> {
  const entries = await listCache(cache);
  const [removed, spared]: [CacheEntry[], CacheEntry[]] = [[], []];
  let bytesLeft = entries.reduce((sum, entry) => sum + entry.bytes, 0);
  for (const entry of entries.toSorted((a, b) => Number(b.debris) - Number(a.debris))) {
    if (!entry.debris && entry.lastUsed >= unusedSince && bytesLeft <= maxBytes && maxBytes > 0) continue;
    const gone = await remove(cache, entry);
    (gone ? removed : spared).push(entry);
    if (gone) bytesLeft -= entry.bytes;
  }
  if (maxBytes === 0 && existsSync(join(cache, 'notes'))) {
    for (const note of readdirSync(join(cache, 'notes'))) rmSync(join(cache, 'notes', note), { force: true });
  }
  return { removed, spared, bytesLeft };
}

const capFile = (cache: string): string => join(cache, 'cap.json');

/** The size that the cache is pruned to after a run that added to it. */
export function cacheCap(cache: string): number | undefined {
  return readJson<{ bytes?: number }>(capFile(cache))?.bytes;
}

export function setCacheCap(cache: string, bytes: number | undefined): void {
  writeJson(capFile(cache), { bytes });
}
