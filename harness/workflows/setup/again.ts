import { shellLine } from '../../base/shell-line.js';
import type { MachineOptions } from '../../cli/options.js';
import type { FinishedTest } from '../../run/engine/tester.js';
import { axes } from '../../spec/project/cell.js';

const kept = ['config', ...axes, 'patch', 'target', 'accel', 'clock', 'leaks'] as const;

/** The words that give another command the same kernel and machine. */
export function machineFlags(options: MachineOptions): string[] {
  const flags = kept.flatMap((name) => [options[name] ?? []].flat().flatMap((value) => [`--${name}`, value]));
  return [...flags, ...(options.cold ? ['--cold'] : [])];
}

/** The command that runs one test alone, as it ran here. */
export function commandFor(
  { result, replay }: Pick<FinishedTest, 'result' | 'replay'>,
  options: MachineOptions,
): string {
  const file = result.file.startsWith('-') ? `./${result.file}` : result.file;
  return shellLine(['kernrig', 'run', file, ...machineFlags(options), '--grep', result.name, ...replay]);
}
