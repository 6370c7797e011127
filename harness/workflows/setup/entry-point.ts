import { setMaxListeners } from 'node:events';
import { constants } from 'node:os';
import { type Command, CommanderError } from 'commander';
import { classifyError, exitCodes, UsageError } from '../../base/errors.js';
import { printableInCi } from '../../base/printable.js';

/** Prints an error, and returns the exit code for it. */
function reportError(error: unknown): number {
  const { exitCode, message } = classifyError(error);
  // A message that starts with FILE:LINE: gets no prefix, so that editors and CI systems can parse it.
  process.stderr.write(`${/^[^\n:]+:\d+:/.test(message) ? '' : 'kernrig: '}${printableInCi(message)}\n`);
  return exitCode;
}

/** Runs a command-line program with kernrig's handling of signals and errors, and then exits the process. */
export async function runProgram(
  argv: string[],
  create: (signal: AbortSignal, exitWith: (code: number) => void) => Command,
): Promise<void> {
  const interruption = new AbortController();
  setMaxListeners(0, interruption.signal);
  let interruptedWith: number | undefined;
  let interruptedAt = 0;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      // A second Ctrl-C exits at once, and the children die with this process. npm forwards the first Ctrl-C, so a
      // SIGINT that follows within 500 ms is a duplicate.
      if (interruptedWith !== undefined && name === 'SIGINT' && performance.now() > interruptedAt + 500)
        process.exit(interruptedWith);
      if (interruptedWith === undefined)
        [interruptedWith, interruptedAt] = [128 + constants.signals[name], performance.now()];
      interruption.abort(new Error(`interrupted by ${name}`));
    });
  }
  // A closed pipe, as with "| head", must not change the exit code.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  process.on('uncaughtException', (error) => process.exit(reportError(error)));
  // Node would exit with 0 if the event loop emptied while the command still awaited a promise.
  process.once('beforeExit', () =>
    process.exit(reportError(new Error('nothing is left to wait for, yet the work is not done'))),
  );
  let done = false;
  process.on('exit', (code) => {
    if (code === 0 && !done)
      process.exitCode = reportError(
        new UsageError('a "verify" module called process.exit(); it must return its answer'),
      );
  });

  let exitCode: number = exitCodes.pass;
  try {
    await create(interruption.signal, (code) => {
      exitCode = code;
    }).parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) exitCode = error.exitCode === 0 ? exitCodes.pass : exitCodes.usage;
    else if (interruptedWith === undefined) exitCode = reportError(error);
  }
  // A "verify" module may have left a timer or a socket open, so exit explicitly once the output is flushed.
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  );
  done = true;
  process.exit(interruptedWith ?? exitCode);
}
