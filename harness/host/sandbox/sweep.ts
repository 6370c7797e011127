import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  unlinkSync,
} from 'node:fs';
import { dirname } from 'node:path';
import type { Lock } from '../lock.js';
import { readIfThere, writeWhole } from '../whole-file.js';
import { isUnder, linkStaysWithin } from './paths.js';

// kernrig reads and writes a build's folder from outside the sandbox. A symlink that the build left there could make it
// read or overwrite any file of the user, and a FIFO would block it for ever. So the folder is swept after every tool.

/** The folders of one run of a tool. */
export interface SweptPaths {
  reads?: string[];
  writes?: string[];
  /** A subfolder of `writes` whose symlinks may lead into `reads`. kernrig must not write in it after the tool. */
  mirror?: string;
}

/** Paths here are Latin-1 strings of bytes, since a name need not be valid UTF-8. */
const bytesOf = (path: string): Buffer => Buffer.from(path, 'latin1');
const asBytes = (path: string): string => Buffer.from(path).toString('latin1');

interface Link {
  path: string;
  target: string;
}

const longestFolder = 3500;

/** A build may take away the rights to a folder, to hide what is in it. */
function unlock(folder: string): void {
  if ((lstatSync(bytesOf(folder)).mode & 0o700) !== 0o700) chmodSync(bytesOf(folder), 0o755);
}

/** Removes the special files in a folder and the symlinks that could lead out of it. Returns those symlinks. */
function sweepFolder(top: string, { reads = [], mirror }: SweptPaths): Link[] {
  const removed: Link[] = [];
  const root = asBytes(top);
  function mayStay({ path, target }: Link): boolean {
    if (mirror === undefined) return linkStaysWithin(path, target, [root]);
    // A symlink beside the mirror could lead out by way of one in it.
    return isUnder(dirname(path), asBytes(mirror)) && linkStaysWithin(path, target, [root, ...reads.map(asBytes)]);
  }
  const folders = [root];
  unlock(root);
  for (const folder of folders) {
    for (const entry of readdirSync(bytesOf(folder), { withFileTypes: true, encoding: 'latin1' })) {
      if (entry.isFile()) continue;
      const path = `${folder}/${entry.name}`;
      if (entry.isDirectory()) {
        // A folder near PATH_MAX is moved to the top, since the files in it could not be named.
        const moved = path.length > longestFolder && `${root}/.kernrig-${randomUUID()}`;
        unlock(path);
        if (moved) renameSync(bytesOf(path), bytesOf(moved));
        folders.push(moved || path);
        continue;
      }
      const link = entry.isSymbolicLink() && { path, target: readlinkSync(bytesOf(path), 'latin1') };
      if (link && mayStay(link)) continue;
      unlinkSync(bytesOf(path));
      if (link) removed.push(link);
    }
  }
  return removed;
}

/**
 * The symlinks that were removed under each lock, which the next tool gets back: a module's first step may link to the
 * kernel's headers. A folder is known by its inode, because a series' copy takes the path of the original.
 */
const removedLinks = new WeakMap<Lock, Map<number, Link[]>>();

function putBack({ path, target }: Link): void {
  const parent = bytesOf(dirname(path));
  const isFree =
    existsSync(parent) &&
    realpathSync.native(parent, 'latin1') === dirname(path) &&
    statSync(parent).isDirectory() &&
    !lstatSync(bytesOf(path), { throwIfNoEntry: false });
  if (isFree) symlinkSync(bytesOf(target), bytesOf(path));
}

/** This file exists while a folder under the lock needs sweeping. */
const markerOf = (lock: Lock): string => `${lock.path}.sweep`;

/** Call this before a tool starts, and the returned function once the tool and all its children have ended. */
export function sweepAfterTool({ reads, writes = [], mirror }: SweptPaths, lock?: Lock): () => void {
  const folders = writes.map((folder) => realpathSync(folder));
  const removed = (lock && removedLinks.get(lock)) ?? new Map<number, Link[]>();
  if (lock) {
    removedLinks.set(lock, removed);
    writeWhole(markerOf(lock), JSON.stringify({ reads, writes: folders, mirror }));
  }
  for (const folder of folders) for (const link of removed.get(statSync(folder).ino) ?? []) putBack(link);
  return () => {
    for (const folder of folders) removed.set(statSync(folder).ino, sweepFolder(folder, { reads, mirror }));
    if (lock) rmSync(markerOf(lock), { force: true });
  };
}

/** Sweeps what a killed or interrupted run left under a lock. */
export function sweepAfterKill(lock: Lock): void {
  const marker = readIfThere(markerOf(lock));
  if (marker === undefined) return;
  const paths: SweptPaths = JSON.parse(marker);
  for (const folder of paths.writes ?? []) if (existsSync(folder)) sweepFolder(folder, paths);
  rmSync(markerOf(lock));
}
