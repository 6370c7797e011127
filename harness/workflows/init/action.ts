import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { packageFile } from '../../base/package-files.js';
import { readJson } from '../../build/cache/json-file.js';
import { readIfThere } from '../../host/whole-file.js';

/** How a workflow gets kernrig's action. */
export interface Action {
  uses: string;
  /** The folder in which `npm ci` installs the action, if it is one of the repository's packages. */
  installIn?: string;
}

interface PackageLock {
  packages?: Record<string, { resolved?: string }>;
}

/** A package has no `.git`, so the build records the clone's origin in this file. */
export const originFile = 'dist/harness/origin.txt';

/** The GitHub repository that a copy of kernrig came from and its default branch, as `OWNER/NAME@BRANCH`. */
export function originOf(copy: string): string | undefined {
  const read = (path: string): string => readIfThere(join(copy, path)) ?? '';
  const { repository } = JSON.parse(read('package.json'));
  const url = repository?.url ?? repository ?? /\[remote "origin"\][^[]*/.exec(read('.git/config'))?.[0];
  const name = /github(?:\.com[:/]|:)([\w-]+\/[\w.-]+?)(?:\.git)?\/?(?:\s|$)/.exec(url ?? '')?.[1];
  const branch = /^ref: refs\/remotes\/origin\/(\S+)/.exec(read('.git/refs/remotes/origin/HEAD'))?.[1];
  return name ? `${name}@${branch ?? 'main'}` : read(originFile) || undefined;
}

export function repositoryTop(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryTop(dirname(folder));
}

/** Whether `npm ci` in a folder of the repository at `top` gets kernrig with no file from outside that repository. */
function installsFromClone(top: string, folder: string): boolean {
  const { packages } = readJson<PackageLock>(join(top, folder, 'package-lock.json')) ?? {};
  const locked = packages?.['node_modules/kernrig'];
  const file = /^file:(.*)/.exec(locked?.resolved ?? '')?.[1];
  return locked !== undefined && (file === undefined || resolve(top, folder, file).startsWith(`${top}/`));
}

/** Finds the action for a workflow of the repository at `top`: on GitHub, or else within that repository. */
export function findAction(top: string, copy = packageFile()): Action | undefined {
  const origin = originOf(copy);
  if (origin) return { uses: origin };
  if (repositoryTop(copy) !== top) return undefined;
  const uses = `./${relative(top, copy)}`;
  const installIn = /^(.*?)\/node_modules\//.exec(uses)?.[1];
  return installIn && !installsFromClone(top, installIn) ? undefined : { uses, installIn };
}
