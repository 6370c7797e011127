import type { LogLine } from '../../base/log-line.js';
import type { RunnerConsole } from './console.js';
import type { Lease } from './ssh/lease.js';
import type { RunnerFacts } from './ssh/runner-facts.js';

interface BootedKernel {
  /** The tag of its `BootImage`. */
  tag: string;
  cmdline: string;
  /** The boot log, once the first test has read it. */
  log?: readonly LogLine[];
}

/** A lease on one boot of a runner. Tests share it until one of them damages the kernel. */
export interface LeasedBoot {
  lease: Lease;
  console: RunnerConsole;
  /** The facts of the runner's own kernel, which either is running or has started the kernel under test. */
  own: RunnerFacts;
  booted?: BootedKernel;
  /** The sequence number of the first log record that no test has read. Undefined before the first test. */
  nextRecord?: number;
}

/** Returns this boot's console text. A kernel under test prefixes its lines, unlike the firmware and the next boot. */
export function consoleOf({ console, booted }: Pick<LeasedBoot, 'console'> & { booted?: unknown }): string {
  const lines = console.text.split(/(?<=\n)/);
  return lines.filter((line) => !booted || /<\d+>\[/.test(line)).join('');
}
