import { relative } from 'node:path';

/** Shortens a path for a message, if it is near the current folder. */
export function displayPath(path: string): string {
  const near = relative(process.cwd(), path) || '.';
  return near.startsWith('../../') ? path : near;
}
