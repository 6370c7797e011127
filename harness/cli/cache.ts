import { UsageError } from '../base/errors.js';
import { printableInCi } from '../base/printable.js';
import { textTable } from '../base/text-table.js';
import { cacheFolder } from '../build/cache/location.js';
import {
  type CacheEntry,
  cacheCap,
  listCache,
  type PruneLimits,
  pruneCache,
  setCacheCap,
} from '../build/cache/prune.js';
import { parseSize } from '../spec/yaml/values.js';
import { readOption } from '../workflows/setup/options.js';
import { print } from './print.js';

const total = (entries: CacheEntry[]): number => entries.reduce((sum, entry) => sum + entry.bytes, 0);
const size = (bytes: number): string =>
  bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(1)}M` : `${(bytes / 2 ** 30).toFixed(1)}G`;

export async function printCache(): Promise<void> {
  const { folder } = cacheFolder();
  const entries = await listCache(folder);
  const rows = entries.map(({ bytes, lastUsed, kind, label }) => [
    size(bytes).padStart(7),
    lastUsed.toISOString().slice(0, 16).replace('T', ' '),
    kind,
    printableInCi(label),
  ]);
  if (rows.length > 0) print(textTable(rows).join('\n'));
  const limit = cacheCap(folder);
  print(`${size(total(entries)).padStart(7)}  in ${folder}${limit === undefined ? '' : `, capped at ${size(limit)}`}`);
}

async function pruneTo(limits: PruneLimits): Promise<void> {
  const { removed, spared, bytesLeft } = await pruneCache(cacheFolder().folder, limits);
  for (const { kind, label } of spared) print(`in use, so kept: ${kind}, ${label}`);
  print(`removed ${removed.length} of ${size(total(removed))}; ${size(bytesLeft)} is left`);
}

export async function prune(options: { all?: boolean; olderThan?: string; maxSize?: string }): Promise<void> {
  const { all, olderThan, maxSize } = options;
  const days = olderThan ?? (maxSize === undefined ? '30' : undefined);
  if (days !== undefined && !/^\d{1,5}d?$/.test(days))
    throw new UsageError(`--older-than must be a number of days, not "${days}"`);
  await pruneTo({
    maxBytes: all ? 0 : maxSize === undefined ? undefined : readOption('--max-size', () => parseSize(maxSize)),
    unusedSince: days === undefined ? undefined : new Date(Date.now() - Number.parseInt(days, 10) * 86_400_000),
  });
}

export async function cap(text: string): Promise<void> {
  const maxBytes = text === 'none' ? undefined : readOption('the cap', () => parseSize(text));
  setCacheCap(cacheFolder().folder, maxBytes);
  await pruneTo({ maxBytes });
}
