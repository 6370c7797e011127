import { type SpawnSyncOptions, spawnSync } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { EnvironmentError } from '../base/errors.js';
import { capture } from './subprocess.js';
import { requireProgram } from './tools.js';

/** An flock(2) lock. The kernel drops it with its last descriptor, so a killed run leaves none behind. */
export interface Lock extends Disposable {
  /** A child that inherits this descriptor holds the lock until it exits. */
  fd: number;
  path: string;
}

type Mode = 'shared' | 'exclusive';

const busyExitCode = 75;

/** Without `waitUntil`, it does not wait. */
async function acquire(path: string, mode: Mode, waitUntil?: AbortSignal): Promise<Lock | undefined> {
  waitUntil?.throwIfAborted();
  const fd = openSync(path, 'a');
  let held = false;
  try {
    // Node has no flock(). The child's lock belongs to the open file, which we share, so it outlasts the child.
    const args = [`--${mode}`, '-E', `${busyExitCode}`, '4'];
    // A call that cannot block needs no tether, and so takes a third of the time.
    const { status, stderr, error } = spawnSync(requireProgram('flock'), ['--nonblock', ...args], {
      stdio: ['ignore', 'ignore', 'pipe', 'ignore', fd],
      detached: true,
    } as SpawnSyncOptions);
    if (status === busyExitCode) {
      if (!waitUntil) return undefined;
      await capture('flock', args, { descriptors: [fd], signal: waitUntil });
    } else if (status !== 0) throw new EnvironmentError(`cannot lock ${path}: ${`${error ?? stderr}`.trim()}`);
    held = true;
    return { fd, path, [Symbol.dispose]: () => closeSync(fd) };
  } finally {
    if (!held) closeSync(fd);
  }
}

/** Takes an exclusive lock, or returns undefined if the file is locked. */
export function tryLock(path: string): Promise<Lock | undefined> {
  return acquire(path, 'exclusive');
}

export async function lock(path: string, mode: Mode, signal: AbortSignal): Promise<Lock> {
  return (await acquire(path, mode, signal)) as Lock;
}
