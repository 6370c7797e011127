import type { Axis } from '../../spec/project/cell.js';
import type { Clock } from '../../spec/suite/clock.js';
import type { LeakCheck } from '../../spec/suite/leak-check.js';

// The values of the flags in flags.ts, after parsing.

/** The options of every command that needs a kernel. */
export interface KernelOptions {
  config?: string;
  kernel?: string;
  profile?: string;
  patch?: string[];
  arch?: string;
  toolchain?: string;
  jobs?: number;
}

/** The options of every command that starts machines. */
export interface MachineOptions extends KernelOptions {
  cmdline?: string;
  target?: string;
  accel?: 'auto' | 'kvm' | 'tcg';
  clock?: Clock;
  cold?: boolean;
  leaks?: LeakCheck;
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
