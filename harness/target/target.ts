import type { Agent } from '../agent/agent.js';
import type { Initramfs } from '../build/initramfs.js';
import type { Kernel } from '../build/kernel.js';
import { CodeError } from '../errors.js';
import type { LogLine } from '../findings/finding.js';
import type { Clock } from '../spec/clock.js';

/** What a test's machine must be. */
export interface MachinePlan {
  kernel: Kernel;
  initramfs: Initramfs;
  cmdline: string;
  cpus: number;
  /** In MiB. */
  memory: number;
  /** The profile's; it scales the time that a boot may take. */
  slowdown: number;
  /** Default: `wall`. A machine that counts instructions has one CPU. */
  clock?: Clock;
}

/** Where a test ran, as results record it. */
export interface TargetInfo {
  name: string;
  accel?: 'kvm' | 'tcg';
  virtual: boolean;
}

/** Why a machine is no longer running: its kernel's doing, or the host's. */
export interface Stop {
  fault: 'guest' | 'environment';
  why: string;
}

/** A running kernel whose agent has said hello. It does not outlive its scope. */
export interface Machine extends AsyncDisposable {
  agent: Agent;
  /** What the kernel logged before the test began. */
  bootLog: readonly LogLine[];
  /** Settles if the machine stops by itself, once its console has been read to the end. */
  stopped: Promise<Stop>;
  /** The latest console output, which is all there is once the agent is dead. */
  console(): string;
  /** Sends a non-maskable interrupt, which reaches a CPU that has interrupts off. */
  interrupt(): Promise<void>;
  /** Saves it as it is now, and lets it run on. Only one that was started `toSave` can, and not on every target. */
  save?(): Promise<SavedMachine>;
}

/** The state of a machine at some moment, from which others can start. */
export interface SavedMachine {
  /**
   * Its log starts with what the saved one had logged. The code under test runs at once, so the agent may
   * never answer. Gives nothing if the state has been dropped to make room.
   */
  start(): Promise<Machine | undefined>;
}

/** A kernel did not get as far as its agent. */
export class BootError extends CodeError {
  constructor(
    message: string,
    readonly console: string,
  ) {
    super(message);
  }
}

/** Starts machines of one plan, each with a fresh kernel. */
export interface Launcher {
  info: TargetInfo;
  /** Whether times taken on these machines say nothing of the code, so that none may be judged. */
  rehearsal: boolean;
  start(options?: { toSave?: boolean }): Promise<Machine>;
}

/** A place where kernels run. Nothing above this interface knows which it has. */
export interface Target {
  prepare(plan: MachinePlan): Promise<Launcher>;
}
