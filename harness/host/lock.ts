import { closeSync, openSync } from 'node:fs';
import { EnvironmentError } from '../base/errors.js';
import { attempt } from './subprocess.js';

/** An flock(2) lock. The kernel drops it with its last descriptor, so a killed run leaves none behind. */
export interface Lock extends Disposable {
  /** A child that inherits this descriptor holds the lock until it exits. */
  fd: number;
  path: string;
}

const busyExitCode = 75;

async function acquire(path: string, flags: string[], signal?: AbortSignal): Promise<Lock | undefined> {
  const fd = openSync(path, 'a');
  let held = false;
  try {
    // Node has no flock(). The child's lock belongs to the open file, which we share, so it outlasts the child.
    const { exitCode, stderr } = await attempt('flock', [...flags, '-E', `${busyExitCode}`, '4'], {
      descriptors: [fd],
      signal,
    });
    if (exitCode === busyExitCode) return undefined;
    if (exitCode !== 0) throw new EnvironmentError(`cannot lock ${path}: ${stderr.trim()}`);
    held = true;
    return { fd, path, [Symbol.dispose]: () => closeSync(fd) };
  } finally {
    if (!held) closeSync(fd);
  }
}

/** Takes an exclusive lock, or returns undefined if the file is locked. */
export function tryLock(path: string): Promise<Lock | undefined> {
  return acquire(path, ['--exclusive', '--nonblock']);
}

export async function lock(path: string, mode: 'shared' | 'exclusive', signal: AbortSignal): Promise<Lock> {
  return (await acquire(path, [`--${mode}`], signal)) as Lock;
}
