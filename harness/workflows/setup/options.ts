import { InvalidValue, UsageError } from '../../base/errors.js';
import type { Axis } from '../../spec/project/cell.js';
import type { Clock } from '../../spec/suite/clock.js';
import type { LeakCheck } from '../../spec/suite/leak-check.js';

// The values of the flags in flags.ts, after parsing.

/** The options of every command that needs a kernel. */
export interface KernelOptions {
  config?: string;
  kernel?: string;
  profile?: string;
  kconfig?: string;
  patch?: string[];
  arch?: string;
  toolchain?: string;
  jobs?: number;
  unconfined?: boolean;
}

/** The options of every command that starts machines. */
export interface MachineOptions extends KernelOptions {
  cmdline?: string;
  target?: string;
  accel?: 'auto' | 'kvm' | 'tcg';
  clock?: Clock;
  cold?: boolean;
  leaks?: LeakCheck;
  userland?: string;
  packages?: string[];
}

/** The options that select tests. */
export interface SelectionOptions {
  grep?: string;
  shard?: { index: number; count: number };
  seed?: number;
  order?: string;
}

export type TestOptions = MachineOptions & SelectionOptions;

/** The options of a command that accepts several values for each axis, and runs every combination. */
export type WithAxes<Options> = Omit<Options, Axis> & Partial<Record<Axis, string[]>>;

export type RunOptions = WithAxes<TestOptions> & { matrix?: boolean; coverage?: boolean };

export type MatrixOptions = WithAxes<{ config?: string }>;

/** Parses an option with one of the suite format's parsers, and puts the option's name in front of its error message. */
export function readOption<T>(name: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof InvalidValue ? new UsageError(`${name} ${error.message}`) : error;
  }
}
