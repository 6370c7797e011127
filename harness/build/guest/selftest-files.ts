import { cpSync, existsSync, lstatSync, mkdirSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { readIfThere } from '../../host/whole-file.js';
import type { Listing } from './selftest-folder.js';

// Lays selftests out as `make install` does. That target needs rsync, and gives up if any program does not build.

const notForGuests = /(\.([chSoad]|mk|ko|rst|cmd)|^Makefile|^\.git\w+|^__pycache__)$/;

const isInside = (folder: string, path: string): boolean => path.startsWith(`${folder}/`);

/** Copies what exists and passes `keep`. A link to a file beside it stays a link, and any other link is followed. */
function copy(from: string, to: string, keep: (path: string) => boolean = () => true): void {
  function filter(source: string, target: string): boolean {
    if (!existsSync(source) || !keep(source)) return false;
    const link = lstatSync(source).isSymbolicLink() && readlinkSync(source);
    if (!link || link.includes('/') || source === from) return true;
    rmSync(target, { force: true });
    symlinkSync(link, target);
    return false;
  }
  if (!existsSync(from)) return;
  mkdirSync(dirname(to), { recursive: true });
  cpSync(from, to, { recursive: true, dereference: true, filter });
}

/**
 * Copies a built folder from `top` into `root`, with the helpers that it names in other folders. Makefiles with their own
 * rules for installing do not list all their files, so every file comes that is not a source or among `leftOut`.
 */
export function installFolder(top: string, listing: Listing, leftOut: string[], root: string): void {
  const { path, helpers, generatedHelpers, includes } = listing;
  const installed = (source: string): string => join(root, relative(top, source));
  const declared = [...helpers, ...generatedHelpers];
  const targets = readIfThere(join(top, 'Makefile'))?.match(/(?<=^TARGETS \+= )\S+/gm) ?? [];
  const others = new Set([...leftOut, ...targets.map((it) => join(top, it)).filter((it) => isInside(path, it))]);
  const isForGuests = (it: string): boolean => declared.includes(it) || !notForGuests.test(basename(it));
  copy(path, installed(path), (it) => isForGuests(it) && !others.has(it));
  for (const helper of declared) {
    if (isInside(path, helper) && existsSync(installed(helper))) continue;
    // A script may look for a helper of another folder where the source has it, or where `make install` puts it.
    if (isInside(top, helper)) copy(helper, installed(helper), isForGuests);
    copy(helper, join(installed(path), basename(helper)), isForGuests);
  }
  for (const include of includes) if (isInside(top, include)) copy(include, installed(include));
}

/** Copies the shell and Python helpers that all folders share. */
export function installShared(top: string, root: string): void {
  copy(join(top, 'kselftest'), join(root, 'kselftest'));
  // The network's Python library looks for this file to learn that it has been installed.
  writeFileSync(join(root, 'kselftest-list.txt'), '');
}
