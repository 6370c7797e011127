import { relative } from 'node:path';

/** A path as the user would type it here. */
export function displayPath(path: string): string {
  const near = relative(process.cwd(), path) || '.';
  return near.startsWith('../../') ? path : near;
}
