import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import { ownHome } from '../../host/sandbox/file-system.js';
import { isUnder } from '../../host/sandbox/paths.js';

// A module's folder is copied with its symlinks followed. So a stranger's symlink could bring the user's keys, or
// kernrig's environment, into the sandbox.

/** The settings of editors and other tools, which people often link to a folder of dotfiles. */
const toolSettings = /(^|\/)(\.|compile_commands\.json$)/;

function isPrivate(target: string, root: string): boolean {
  if (isUnder(target, root)) return false;
  const home = ownHome() ?? '/';
  const dotted = isUnder(target, home) && /^\.[^/]+/.exec(relative(home, target))?.[0];
  if (dotted) return !isUnder(root, join(home, dotted));
  return isUnder(home, target) || /^\/(proc|etc)(\/|$)/.test(target);
}

/**
 * Whether `file`, which is at `path` in the module's folder `root`, may be copied. A symlink to something private is left
 * out if no build would miss it, and is an error otherwise.
 */
export function mayFollow(root: string, path: string, file: string): boolean {
  if (!lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink() || !existsSync(file)) return true;
  const target = realpathSync(file);
  if (!isPrivate(target, realpathSync(root))) return true;
  if (toolSettings.test(path)) return false;
  throw new UsageError(
    `${displayPath(join(root, path))} is a link to ${target}, which a build may not read; remove it, or put a copy in its place`,
  );
}
