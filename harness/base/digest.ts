import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';

/** Names a list of inputs, each a Buffer or anything that JSON can hold. */
export function digest(...inputs: unknown[]): string {
  const hash = createHash('sha256');
  for (const input of inputs) {
    const bytes = Buffer.isBuffer(input) ? input : Buffer.from(JSON.stringify(input ?? null));
    hash.update(`${bytes.length}:`).update(bytes);
  }
  return hash.digest('hex').slice(0, 24);
}

const chunk = Buffer.allocUnsafe(2 ** 18);

/** Names a file's content, whatever its size. */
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

/** A digest may be remembered only for a file this old: within one tick of the clock it could change again unseen. */
export const settleMs = 2000;
