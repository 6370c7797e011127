import { readFileSync } from 'node:fs';
import { writeWhole } from '../../host/whole-file.js';

/** Reads one of the cache's own records; a missing or damaged one reads as nothing. */
export function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Writes one of the cache's own records. */
export function writeJson(path: string, value: unknown): void {
  writeWhole(path, JSON.stringify(value));
}
