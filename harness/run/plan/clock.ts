import type { Clock } from '../../spec/suite/clock.js';
import type { Target } from '../../target/target.js';
import { measures } from '../engine/action.js';
import type { SelectedTest } from './job.js';

/** The clock that a test runs on, and the machine that this clock needs. */
export interface Timing {
  clock: Clock;
  cpus: number;
  /** Multiplies the default timeouts. */
  slowdown: number;
  /** Whether the test measures times. */
  timed: boolean;
}

/** Chooses a test's clock, or says why the test cannot run. A functional test that measures nothing keeps real time. */
export function timingOf(
  { suite, test }: SelectedTest,
  asked: { clock?: Clock; timingTarget?: Target },
): Timing | string {
  const timed = suite.kind === 'timing' || measures(test.steps);
  const { cpus = 1, clock } = test.requires;
  if (asked.clock === 'instructions' && (timed || clock === 'instructions')) {
    if (clock === 'wall') return 'needs real time, which the instruction clock does not keep';
    if (cpus > 1) return `needs ${cpus} CPUs, and the instruction clock has one`;
    return { clock: 'instructions', cpus: 1, slowdown: 3, timed };
  }
  if (clock === 'instructions') return 'needs --clock instructions';
  if (suite.kind === 'timing' && !asked.timingTarget)
    return 'a timing suite needs a bare-metal runner; --clock instructions counts it in QEMU, and --target qemu rehearses it';
  if (cpus > suite.vm.cpus) return `needs ${cpus} CPUs, and the guest has ${suite.vm.cpus}; raise "vm: { cpus }"`;
  return { clock: 'wall', cpus: suite.vm.cpus, slowdown: 1, timed };
}
