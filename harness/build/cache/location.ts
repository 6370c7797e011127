import { lstatSync, mkdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { digest } from '../../base/digest.js';
import { EnvironmentError, errorText, hostFaultIn } from '../../base/errors.js';

/** Whether make and Kbuild's unquoted shell lines can work under a path. */
export function suitsKbuild(path: string): boolean {
  return /^[\w./+@\u00a1-\uffff-]+$/.test(path) && !/\s/.test(path);
}

function create(folder: string): string {
  try {
    mkdirSync(folder, { recursive: true });
    return realpathSync(folder);
  } catch (error) {
    const why = hostFaultIn(errorText(error)) ?? errorText(error);
    throw new EnvironmentError(`cannot create the cache ${folder}: ${why}; KERNRIG_CACHE names another folder`);
  }
}

/**
 * Kbuild resolves symlinks and cannot handle spaces, so a cache whose real path has them is moved to a private folder
 * in /var/tmp.
 */
export function cacheFolder(): { folder: string; askedFor?: string } {
  const { KERNRIG_CACHE, XDG_CACHE_HOME } = process.env;
  const asked = create(resolve(KERNRIG_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'kernrig')));
  if (suitsKbuild(asked)) return { folder: asked };
  const parent = `/var/tmp/kernrig-${process.getuid?.()}`;
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  const stats = lstatSync(parent);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || stats.mode & 0o022) {
    throw new EnvironmentError(`Kbuild cannot work under "${asked}", and ${parent} is not private; set KERNRIG_CACHE`);
  }
  return { folder: create(join(parent, digest(asked))), askedFor: asked };
}
