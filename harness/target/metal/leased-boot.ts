import type { LogLine } from '../../base/log-line.js';
import type { RunnerConsole } from './console.js';
import type { Lease } from './ssh/lease.js';
import type { RunnerFacts } from './ssh/runner-facts.js';

/** A kernel under test that is running on a runner. */
export interface Booted {
  /** As `BootImage` has it. */
  tag: string;
  cmdline: string;
  /** Set once the first test has read it. */
  log?: readonly LogLine[];
}

/** One lease of one boot of a runner, which tests share until one harms it. */
export interface LeasedBoot {
  lease: Lease;
  console: RunnerConsole;
  /** The runner's own kernel: the one that is running, or that started the one that is. */
  own: RunnerFacts;
  booted?: Booted;
  /** The first record of the kernel log that no test has read, if any has read one. */
  nextRecord?: number;
}

/** What the kernel of a stay has said on the console. One under test marks its lines, unlike the firmware and the next. */
export function consoleOf({ console, booted }: Pick<LeasedBoot, 'console'> & { booted?: unknown }): string {
  const lines = console.text.split(/(?<=\n)/);
  return lines.filter((line) => !booted || /<\d+>\[/.test(line)).join('');
}
