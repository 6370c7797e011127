import { setMaxListeners } from 'node:events';
import { Command, CommanderError } from 'commander';
import { UsageError } from '../base/errors.js';
import { addRunOptions, type Breadth } from '../cli/options.js';
import { suggest } from '../spec/yaml/problems.js';

const ofKernels = 'config kernel profile patch arch toolchain cmdline target accel leaks jobs'.split(' ');

/** A script's options as `kernrig run` would read them, so that a wrong value is refused alike. `more` are names of the caller's own. */
export function asRunOptions<Options>(options: object, more: string[] = [], breadth: Breadth = {}): Options {
  const known = [...ofKernels, ...more];
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new UsageError(`unknown option "${unknown}"${suggest(unknown, known)}`);
  const words = Object.entries(options).flatMap(([name, value]) => [value ?? []].flat().map((it) => `--${name}=${it}`));
  const command = addRunOptions(new Command(), breadth)
    .exitOverride()
    .configureOutput({ writeErr() {} });
  try {
    return command.parse(words, { from: 'user' }).opts() as Options;
  } catch (error) {
    throw error instanceof CommanderError ? new UsageError(error.message.replace(/^error: /, '')) : error;
  }
}

/** What ends all the work of one call. Signals are left to the script; every child ends with its process. */
export function newInterruption(): AbortController {
  const interruption = new AbortController();
  setMaxListeners(0, interruption.signal);
  return interruption;
}
