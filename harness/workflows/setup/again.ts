import { shellJoin } from '../../base/shell-line.js';
import type { FinishedTest } from '../../run/engine/tester.js';
import { axes } from '../../spec/project/cell.js';
import type { MachineOptions } from './options.js';

const machineOptions = [
  'config',
  ...axes,
  'kconfig',
  'patch',
  'target',
  'accel',
  'clock',
  'leaks',
  'userland',
  'packages',
] as const;

/** Returns the arguments that make another command use the same kernel and machine. */
export function machineArgs(options: MachineOptions): string[] {
  const flags = machineOptions.flatMap((name) => [options[name] ?? []].flat().flatMap((value) => [`--${name}`, value]));
  return [...flags, ...(['cold', 'unconfined'] as const).flatMap((name) => (options[name] ? `--${name}` : []))];
}

/** Returns the command line that repeats one test with the same settings. */
export function commandFor(
  { result, replay }: Pick<FinishedTest, 'result' | 'replay'>,
  options: MachineOptions,
): string {
  const file = result.file.startsWith('-') ? `./${result.file}` : result.file;
  return shellJoin(['kernrig', 'run', file, ...machineArgs(options), '--grep', result.name, ...replay]);
}
