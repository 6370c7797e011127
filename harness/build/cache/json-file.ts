import { randomBytes } from 'node:crypto';
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';

/** Reads one of the cache's own records; a missing or damaged one reads as nothing. */
export function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Replaces a file in one step, so that a reader or a crash never meets half of it. */
export function writeWhole(path: string, content: string): void {
  const draft = `${path}.${randomBytes(4).toString('hex')}.tmp`;
  try {
    writeFileSync(draft, content);
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Writes one of the cache's own records. */
export function writeJson(path: string, value: unknown): void {
  writeWhole(path, JSON.stringify(value));
}
