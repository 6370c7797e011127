import { lstatSync, readlinkSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';

/** Whether an absolute path is a folder or lies under it. No symlink is followed. */
export const isUnder = (path: string, folder: string): boolean => folder === '/' || `${path}/`.startsWith(`${folder}/`);

/**
 * Whether a symlink's text keeps it within some folders. A `..` counts only at the start, since a later one may climb
 * from another symlink's target. So if every symlink in the folders passes, no chain of them leads out.
 */
export function linkStaysWithin(link: string, target: string, folders: string[]): boolean {
  const [, climb = '', rest = ''] = /^((?:\.\.?(?:\/+|$))*)(.*)$/s.exec(target) ?? [];
  if (rest.split('/').includes('..')) return false;
  const reached = resolve(dirname(link), isAbsolute(target) ? target : climb);
  return folders.some((folder) => isUnder(reached, folder));
}

/** Whether a path that untrusted code has named, relative or absolute, is within a folder. */
export const namesWithin = (folder: string, path: string): boolean =>
  !relative(folder, resolve(folder, path)).split('/').includes('..');

/** What the kernel passes through to open a path. */
export interface Route {
  real: string;
  links: { path: string; target: string }[];
  /** The folders that the path enters and leaves again by `..`. */
  detours: string[];
}

/** The kernel gives up with ELOOP after this many symlinks. */
const maxLinks = 40;

/** Follows an absolute path one name at a time. Returns undefined if it leads nowhere. */
export function routeTo(path: string): Route | undefined {
  const route: Route = { real: '/', links: [], detours: [] };
  const names = path.split('/');
  try {
    for (let name = names.shift(); name !== undefined; name = names.shift()) {
      const next = join(route.real, name);
      if (name === '..') route.detours.push(route.real);
      const stats = lstatSync(next, { throwIfNoEntry: false });
      if (!stats || route.links.length > maxLinks) return undefined;
      if (stats.isSymbolicLink()) {
        const target = readlinkSync(next);
        route.links.push({ path: next, target });
        names.unshift(...target.split('/'));
        if (isAbsolute(target)) route.real = '/';
      } else route.real = next;
    }
  } catch {
    return undefined;
  }
  return route;
}
