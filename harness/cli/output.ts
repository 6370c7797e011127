import { join } from 'node:path';
import picocolors from 'picocolors';
import { printableInCi } from '../base/printable.js';
import { streamProgress } from '../host/progress.js';
import { reporters } from '../report/reporters.js';
import { explanation } from '../results/explanation.js';
import type { Reporter } from '../results/reporter.js';
import { type Caller, type Destination, withRecording } from '../workflows/setup/recording.js';

export interface OutputOptions extends Omit<Destination, 'renderers' | 'reporter'> {
  /** Undefined for `shell`, which has no `--reporter`. */
  reporter?: keyof typeof reporters;
}

/** Reports on stderr, because the stdout of `shell` belongs to the guest's command. */
function shellReporter({ folder }: { folder: string }): Reporter {
  const { note } = streamProgress(process.stderr, printableInCi);
  return {
    test(result): void {
      if (result.status !== 'pass') note(explanation(result).join('\n'));
      if (result.log) note(`log: ${join(folder, result.log)}`);
      if (result.collected) note(`collected ${result.collected.length} files in ${folder}`);
    },
    end(): void {},
  };
}

/** Runs a command with the reporter and the results folder that its options ask for. */
export async function withOutput<T>(
  options: OutputOptions,
  signal: AbortSignal,
  command: (caller: Caller) => Promise<T>,
): Promise<T> {
  const create = options.reporter ? await reporters[options.reporter]() : shellReporter;
  const write = (text: string): void => void process.stdout.write(text);
  const colour = picocolors.isColorSupported && (process.stdout.isTTY || process.env.FORCE_COLOR !== undefined);
  const reporter = (folder: string): Reporter => create({ write, folder, colour });
  const renderers: Destination['renderers'] = async () => (await import('../report/result-files.js')).resultFiles;
  return withRecording({ ...options, renderers, reporter }, signal, command);
}
