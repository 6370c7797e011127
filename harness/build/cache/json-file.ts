import { readFileSync } from 'node:fs';
import { writeWhole } from '../../host/whole-file.js';

/** Returns undefined if the file is missing or damaged. */
export function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) ?? undefined;
  } catch {
    return undefined;
  }
}

export function writeJson(path: string, value: unknown): void {
  writeWhole(path, JSON.stringify(value));
}

/** Returns the value that a file holds. If there is none, computes it and stores it there. */
export async function rememberJson<T>(path: string, compute: () => Promise<T>): Promise<T> {
  const known = readJson<T>(path);
  if (known !== undefined) return known;
  const value = await compute();
  writeJson(path, value);
  return value;
}
