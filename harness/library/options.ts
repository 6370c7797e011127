import { setMaxListeners } from 'node:events';
import { Command, CommanderError } from 'commander';
import { UsageError } from '../base/errors.js';
import { suggest } from '../spec/yaml/problems.js';
import { declare, machineFlags, outFlag, selectionFlags, userlandFlags } from '../workflows/setup/flags.js';

const kernelOptions = 'config kernel profile patch arch toolchain cmdline target accel leaks jobs'.split(' ');

/**
 * Parses a script's options with the flags of `kernrig run`, so that both reject the same values. `more` names the
 * options that the caller accepts besides the kernel's. With `cells`, an axis may have several values.
 */
export function asRunOptions<Options>(options: object, more: string[] = [], { cells = false } = {}): Options {
  const known = [...kernelOptions, 'unconfined', ...more];
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new UsageError(`unknown option "${unknown}"${suggest(unknown, known)}`);
  const words = Object.entries(options).flatMap(([name, value]) => {
    if (name === 'unconfined' && typeof value === 'boolean') return value ? ['--unconfined'] : [];
    return [value ?? []].flat().map((it) => `--${name}=${it}`);
  });
  const command = declare(new Command(), [...machineFlags({ cells }), ...userlandFlags, ...selectionFlags, outFlag])
    .exitOverride()
    .configureOutput({ writeErr() {} });
  try {
    return command.parse(words, { from: 'user' }).opts() as Options;
  } catch (error) {
    throw error instanceof CommanderError ? new UsageError(error.message.replace(/^error: /, '')) : error;
  }
}

/** Creates the controller that aborts one call. The library installs no signal handlers; children die with the script. */
export function newInterruption(): AbortController {
  const interruption = new AbortController();
  setMaxListeners(0, interruption.signal);
  return interruption;
}
