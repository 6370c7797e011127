import type { Duplex } from 'node:stream';
import { execa, type Options } from 'execa';
import type { Exit } from './subprocess.js';
import { requireProgram } from './tools.js';

interface Foreground {
  /** Our end of the program's descriptor 3. */
  channel: Duplex;
  exited: Promise<Exit>;
}

// The program must stay in our process group to use the terminal. A subshell kills it if descriptor 4 closes without a
// newline, which means that kernrig died.
const tether = '(read _ <&4 || kill $$) >/dev/null 2>&1 3>&- & exec "$@" 4<&-';

/** Starts a program on our terminal. It gets SIGTERM when `signal` aborts or kernrig ends. */
export function spawnForeground(program: string, args: string[], signal: AbortSignal): Foreground {
  const child = execa('/bin/sh', ['-c', tether, program, requireProgram(program), ...args], {
    stdio: ['inherit', 'inherit', 'inherit', 'pipe', 'pipe'] as Options['stdio'],
    cancelSignal: signal,
    // execa's SIGINT handler would interfere with ours.
    cleanup: false,
    buffer: false,
    reject: false,
  });
  const [channel, lifeline] = child.stdio.slice(3) as [Duplex, Duplex];
  for (const socket of [channel, lifeline]) socket.on('error', () => {});
  child.once('exit', () => lifeline.end('\n'));
  return { channel, exited: child.then(({ exitCode, signal }) => ({ exitCode, signal })) };
}

/** Suspends our SIGINT handlers, so that Ctrl-C affects only the foreground program. */
export function suspendInterruptHandlers(): Disposable {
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
