import type { Agent } from '../agent/agent.js';
import { CodeError } from '../base/errors.js';
import type { LogLine } from '../base/log-line.js';
import type { Initramfs } from '../build/guest/initramfs.js';
import type { Kernel } from '../build/kernel/kernel.js';
import type { KernelSupply } from '../build/kernel/kernel-supply.js';
import type { TargetInfo } from '../results/results.js';
import type { KconfigOption } from '../spec/project/kconfig-option.js';
import type { Profile } from '../spec/project/profile.js';
import type { Clock } from '../spec/suite/clock.js';
import type { DiskSpec } from '../spec/suite/guest-extras.js';
import type { SuiteKind } from '../spec/suite/suite.js';

/** A scratch disk. What a machine writes to it goes with the machine. `id` names its first content. */
export type Disk = DiskSpec & { id: string };

/** What a test's machine must be. */
export interface MachinePlan {
  kernel: Kernel;
  initramfs: Initramfs;
  cmdline: string;
  cpus: number;
  /** In MiB. */
  memory: number;
  disk?: Disk;
  /** The profile's; it scales the time that a boot may take. */
  slowdown: number;
  /** Default: `wall`. A machine that counts instructions has one CPU. */
  clock?: Clock;
  /** Boot for every machine, rather than restore a snapshot. */
  cold?: boolean;
}

/** What one test asks of its machine, beyond the plan that it shares with others. */
export interface Demands {
  /** The names of the modules that it may load. */
  modules: string[];
  /** Those of the kernel's own that it loads first. */
  inTree: string[];
  /** It makes no sense with fewer. */
  cpus: number;
  /** Whether it takes times, and so wants a quiet machine. */
  timed: boolean;
}

/** How a test left its kernel: `unknown` if the evidence was cut short. */
export type Condition = 'clean' | 'harmed' | 'unknown';

/** Why a machine is no longer running: its kernel's doing, or the host's. */
export interface Stop {
  fault: 'guest' | 'environment';
  why: string;
}

/** The code that a CPU runs, or that an interrupt has stopped on it. */
export interface CpuContext {
  counter: bigint;
  link: bigint;
  /** The return addresses on its stack, innermost first. */
  callers: bigint[];
  interruptsOff: boolean;
}

/** Where gdb attaches to a machine. */
export interface DebugPort extends AsyncDisposable {
  /** Of a socket. */
  path: string;
  running(): boolean;
  /** Settles once the machine runs. */
  resumed(): Promise<void>;
  /** Stops the machine as soon as it runs, if that is still wanted; gdb then has its prompt. */
  pause(wanted: () => boolean): Promise<void>;
}

/** Where one CPU was in the kernel, seen from outside. */
export interface CpuSample {
  cpu: number;
  /** Innermost first. */
  contexts: CpuContext[];
  /** How its timer is set. If that differs between two samples, the CPU has served an interrupt. */
  timer?: string;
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
  /** Sends a non-maskable interrupt, which reaches a CPU that has interrupts off; not every machine has one. */
  interrupt?(): Promise<void>;
  /** Looks at the busy CPUs from outside, which does the kernel no harm; not on every target. */
  sampleCpus?(): Promise<CpuSample[]>;
  /** Opens a port for gdb in a private folder; not on every target. */
  debug?(): Promise<DebugPort>;
  /** On a kernel that outlives its tests: the taint flags that it had before this one. */
  taintBefore?: number;
  /** Tells a kernel that outlives its tests whether another may use it. */
  leave?(condition: Condition): void;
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
  /** What a reader of its results should know. One that is `unchecked` makes a pass partial. */
  notes?: readonly (string | { code: 'unchecked'; text: string })[];
  /** Set if its tests run one at a time, with nothing else under way. Those of one value can share a boot. */
  exclusive?: string;
  /** Where tests differ in what the machine must do for them: the launcher for one, or why it cannot run here. */
  forTest?(demands: Demands): Launcher | string;
  start(options?: { toSave?: boolean }): Promise<Machine>;
}

/** A place where kernels run. Nothing above this interface knows which it has. */
export interface Target {
  /** By kind, the profile of a suite that names none. Without it, `kernel` decides. */
  defaultProfiles?: Record<SuiteKind, string>;
  /** A suite's kernel: from the supply, with what it needs to boot here, or else the one that is here already. */
  kernel(profile: Profile | undefined, options: KconfigOption[], supply: KernelSupply): Promise<Kernel>;
  prepare(plan: MachinePlan): Promise<Launcher>;
}
