import type { Duplex } from 'node:stream';
import { execa, type Options } from 'execa';
import type { Exit } from './subprocess.js';
import { requireProgram } from './tools.js';

/** A program that shares this process's terminal. */
export interface Foreground {
  /** Our end of its descriptor 3, which closes however kernrig ends. */
  channel: Duplex;
  exited: Promise<Exit>;
}

/** Starts a program on our own stdin, stdout and stderr. `signal` ends it with SIGTERM. */
export function spawnForeground(program: string, args: string[], signal: AbortSignal): Foreground {
  const child = execa(requireProgram(program), args, {
    stdio: ['inherit', 'inherit', 'inherit', 'pipe'] as Options['stdio'],
    cancelSignal: signal,
    // Its handlers of SIGINT would stand in the way of ours.
    cleanup: false,
    buffer: false,
    reject: false,
  });
  const channel = (child.stdio[3] as Duplex).on('error', () => {});
  return { channel, exited: child.then(({ exitCode, signal }) => ({ exitCode, signal })) };
}

/** Leaves Ctrl-C to the program in the foreground, until this is disposed of. */
export function yieldInterrupts(): Disposable {
  const [ours, ignore] = [process.listeners('SIGINT'), (): void => {}];
  process.on('SIGINT', ignore);
  for (const listener of ours) process.off('SIGINT', listener);
  return {
    [Symbol.dispose](): void {
      for (const listener of ours) process.on('SIGINT', listener);
      process.off('SIGINT', ignore);
    },
  };
}
