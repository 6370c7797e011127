import { setMaxListeners } from 'node:events';
import { constants } from 'node:os';
import { CommanderError } from 'commander';
import { blame, exitCodes, UsageError } from '../base/errors.js';
import { inert } from '../base/printable.js';
import { createProgram } from './program.js';

function complain(error: unknown): number {
  const { exitCode, message } = blame(error);
  // A message that starts with its place is left as editors and CI systems expect it.
  process.stderr.write(`${/^[^\n:]+:\d+:/.test(message) ? '' : 'kernrig: '}${inert(message)}\n`);
  return exitCode;
}

/** Runs the command line, and ends the process with its exit code. */
export async function main(argv: string[], create = createProgram): Promise<void> {
  const interruption = new AbortController();
  setMaxListeners(0, interruption.signal);
  let interruptedWith: number | undefined;
  let interruptedAt = 0;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      // A second Ctrl-C does not wait; every child ends with this process anyway. npm passes the first on as an echo.
      if (interruptedWith !== undefined && name === 'SIGINT' && performance.now() > interruptedAt + 500)
        process.exit(interruptedWith);
      if (interruptedWith === undefined)
        [interruptedWith, interruptedAt] = [128 + constants.signals[name], performance.now()];
      interruption.abort(new Error(`interrupted by ${name}`));
    });
  }
  // A reader that has gone, as with "| head", must not change the verdict.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  process.on('uncaughtException', (error) => process.exit(complain(error)));
  // Should the work wait on something that can no longer happen, Node would otherwise end as if all were well.
  process.once('beforeExit', () =>
    process.exit(complain(new Error('nothing is left to wait for, yet the work is not done'))),
  );
  let done = false;
  process.on('exit', (code) => {
    if (code === 0 && !done)
      process.exitCode = complain(new UsageError('a "verify" module called process.exit(); it must return its answer'));
  });

  let exitCode: number = exitCodes.pass;
  try {
    await create(interruption.signal, (code) => {
      exitCode = code;
    }).parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) exitCode = error.exitCode === 0 ? exitCodes.pass : exitCodes.usage;
    else if (interruptedWith === undefined) exitCode = complain(error);
  }
  // An oracle may have left a timer or a socket, so the process is ended once its output is out.
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  );
  done = true;
  process.exit(interruptedWith ?? exitCode);
}
