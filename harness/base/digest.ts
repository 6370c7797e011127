import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';

/** Hashes a list of Buffers and JSON values. */
export function digest(...inputs: unknown[]): string {
  const hash = createHash('sha256');
  for (const input of inputs) {
    const bytes = Buffer.isBuffer(input) ? input : Buffer.from(JSON.stringify(input ?? null));
    hash.update(`${bytes.length}:`).update(bytes);
  }
  return hash.digest('hex').slice(0, 24);
}

const chunk = Buffer.allocUnsafe(2 ** 18);

/** Reads in chunks, since the file may not fit in memory. */
export function digestFile(path: string): string {
  const hash = createHash('sha256');
  const fd = openSync(path, 'r');
  try {
    for (let size = readSync(fd, chunk); size > 0; size = readSync(fd, chunk)) hash.update(chunk.subarray(0, size));
  } finally {
    closeSync(fd);
  }
  return hash.digest('hex').slice(0, 24);
}

/** Cache a file's digest only once the file is this old. A newer file can change again without a new timestamp. */
export const racyWindowMs = 2000;
