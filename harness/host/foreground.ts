import type { Duplex } from 'node:stream';
import { execa, type Options } from 'execa';
import type { Exit } from './subprocess.js';
import { requireProgram } from './tools.js';

/** A program that shares this process's terminal. */
interface Foreground {
  /** Our end of its descriptor 3. */
  channel: Duplex;
  exited: Promise<Exit>;
}

// It stays in our process group, for the terminal's sake. A watcher ends it if descriptor 4 closes without a word.
const tether = '(read _ <&4 || kill $$) >/dev/null 2>&1 3>&- & exec "$@" 4<&-';

/** Starts a program on our own stdin, stdout and stderr. It gets SIGTERM from `signal`, or however kernrig ends. */
export function spawnForeground(program: string, args: string[], signal: AbortSignal): Foreground {
  const child = execa('/bin/sh', ['-c', tether, program, requireProgram(program), ...args], {
    stdio: ['inherit', 'inherit', 'inherit', 'pipe', 'pipe'] as Options['stdio'],
    cancelSignal: signal,
    // Its handlers of SIGINT would stand in the way of ours.
    cleanup: false,
    buffer: false,
    reject: false,
  });
  const [channel, lifeline] = child.stdio.slice(3) as [Duplex, Duplex];
  for (const socket of [channel, lifeline]) socket.on('error', () => {});
  child.once('exit', () => lifeline.end('\n'));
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
