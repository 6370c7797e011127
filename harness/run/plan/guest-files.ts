import { constants, existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { errorText, UsageError } from '../../base/errors.js';

/** A file that is sent to the guest. Its `mode` may make it a folder or a link. */
export interface GuestFile {
  path: string;
  /** The path on the host, or else the content or the link's target. */
  source: string | Buffer;
  mode: number;
  /** A file of this name that the userland has is kept. */
  ifMissing?: boolean;
}

/** A copy lives in the guest's memory, and is sent for every test. */
const [mostFiles, mostBytes] = [10_000, 256 * 2 ** 20];

export const guestText = (path: string, text: string): GuestFile => ({ path, source: Buffer.from(text), mode: 0o644 });

export const guestLink = (path: string, target: string): GuestFile => ({
  ...guestText(path, target),
  mode: constants.S_IFLNK,
});

export const guestFolder = (path: string): GuestFile => ({ ...guestText(path, ''), mode: constants.S_IFDIR | 0o755 });

export const isWithin = (folder: string, path: string): boolean => !/^\.\.(\/|$)/.test(relative(folder, path));

/** Tells whether to leave out a name, given all the names in its folder. */
type Filter = (name: string, names: string[]) => boolean;

/**
 * Lists the copy of a host's file or folder at `path` in the guest. A link stays a link if it leads somewhere in the
 * folder or nowhere, and is followed otherwise.
 */
export function copyOf(top: string, path: string, leaveOut: Filter = () => false): GuestFile[] {
  const files: GuestFile[] = [];
  let bytes = 0;

  function add(source: string, path: string, ancestors: string[]): void {
    const target = ancestors.length > 0 && lstatSync(source).isSymbolicLink() && readlinkSync(source);
    const isInner = target && !isAbsolute(target) && isWithin(top, resolve(dirname(source), target));
    if (target && (isInner || !existsSync(source) || ancestors.includes(realpathSync(source)))) {
      files.push(guestLink(path, target));
      return;
    }
    const stats = statSync(source);
    if (stats.isFile()) {
      files.push({ path, source, mode: stats.mode & 0o100 ? 0o755 : 0o644 });
      if (ancestors.length > 0) bytes += stats.size;
    }
    if (files.length > mostFiles || bytes > mostBytes)
      throw new UsageError(
        `${displayPath(top)} holds more than 10,000 files or 256 MiB, which is the limit for a copy`,
      );
    if (!stats.isDirectory()) return;
    files.push(guestFolder(path));
    const [names, inner] = [readdirSync(source).sort(), [...ancestors, realpathSync(source)]];
    for (const name of names) if (!leaveOut(name, names)) add(join(source, name), join(path, name), inner);
  }

  try {
    add(top, path, []);
  } catch (error) {
    throw error instanceof UsageError
      ? error
      : new UsageError(`${displayPath(top)} cannot be copied: ${errorText(error)}`);
  }
  return files;
}
