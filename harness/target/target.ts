import type { Agent } from '../agent/agent.js';
import type { Architecture } from '../base/architecture.js';
import { CodeError } from '../base/errors.js';
import type { LogLine } from '../base/log-line.js';
import type { Initramfs } from '../build/guest/initramfs.js';
import type { Kernel } from '../build/kernel/kernel.js';
import type { KernelProvider } from '../build/kernel/kernel-provider.js';
import type { KernelNeeds } from '../build/kernel/needs.js';
import type { Note } from '../results/notes.js';
import type { TargetInfo } from '../results/results.js';
import type { KconfigOption } from '../spec/project/kconfig-option.js';
import type { Profile } from '../spec/project/profile.js';
import type { Clock } from '../spec/suite/clock.js';
import type { SuiteKind } from '../spec/suite/suite.js';
import type { Device, Plug } from './devices/device.js';
import type { UserlandCarrier } from './devices/userland.js';

/** The root file system of a machine. Roots with the same `id` have the same content. */
export type RootFileSystem = Initramfs;

/** Describes the machine that a test needs. Tests with equal plans share a launcher. */
export interface MachinePlan {
  kernel: Kernel;
  root: RootFileSystem;
  devices: Device[];
  cmdline: string;
  cpus: number;
  /** In MiB. */
  memory: number;
  /** Multiplies the time that a boot may take. */
  slowdown: number;
  /** The default is `wall`. A machine that counts instructions has one CPU. */
  clock?: Clock;
  /** Boots every machine instead of restoring a snapshot. */
  cold?: boolean;
}

/** A key that is the same for equal plans. Each part that has an `id` is represented by it. */
export const planKey = (plan: MachinePlan): string => JSON.stringify(plan, (_, part) => part?.id ?? part);

/** What one test needs of its machine, beyond the plan that it shares with other tests. */
export interface Demands {
  /** The names of the suite's modules. */
  modules: string[];
  /** The names of the kernel's own modules that are loaded first. */
  inTree: string[];
  /** The least number of CPUs. */
  cpus: number;
  /** Whether the test measures times, and so needs a quiet machine. */
  timed: boolean;
  /** The files and folders that the suite names, and reads through the userland `host`. */
  hostPaths?: string[];
}

/** The state in which a test left its kernel. It is `unknown` if the log could not be read to its end. */
export type Condition = 'clean' | 'harmed' | 'unknown';

/** Why a machine stopped, and whether its kernel or the host is to blame. */
export interface Stop {
  fault: 'guest' | 'environment';
  why: string;
}

/** The code that a CPU is running, or that an interrupt has preempted. */
export interface CpuContext {
  counter: bigint;
  link: bigint;
  /** The return addresses on the stack, innermost first. */
  callers: bigint[];
  interruptsOff: boolean;
}

/** Where in the kernel a CPU was, as seen from outside the machine. */
export interface CpuSample {
  cpu: number;
  /** Innermost first. */
  contexts: CpuContext[];
  /** The setting of the CPU's timer. If it differs between two samples, the CPU has served an interrupt. */
  timer?: string;
  /** Whether the timer shows, without a setting, that the CPU has served its last tick. */
  served?: boolean;
}

/** The socket through which gdb attaches to a machine. */
export interface DebugPort extends AsyncDisposable {
  path: string;
  running(): boolean;
  /** Resolves once the machine is running. */
  resumed(): Promise<void>;
  /** Waits until the machine runs, and stops it if `wanted` still says so. gdb then shows its prompt. */
  pause(wanted: () => boolean): Promise<void>;
}

/** Plugs a plan's devices into a running machine. */
export interface Hotplug {
  /** Whether `add` was called for the device already, as on a machine that runs several trials. */
  has(device: Plug): boolean;
  /** Resolves before the kernel has noticed the device. */
  add(device: Plug): Promise<void>;
}

/** The operations that only some machines offer. */
export interface MachineCapabilities {
  /** Sends a non-maskable interrupt, which reaches a CPU that has interrupts off. */
  interrupt?(): Promise<void>;
  /** Reads the registers of the busy CPUs from outside, which does the kernel no harm. */
  sampleCpus?(): Promise<CpuSample[]>;
  /** Opens a port for gdb in a private folder. */
  debug?(): Promise<DebugPort>;
  plug?: Hotplug;
  /** Mounts the files of the plan's userland, read-only. Without this, they are on a virtio device. */
  mountUserland?(folder: string): Promise<void>;
  /** Saves the machine's state and lets it run on. The machine must have been started with `toSave`. */
  save?(): Promise<SavedMachine>;
}

/** A running kernel whose agent has answered. Disposing of the machine stops it. */
export interface Machine extends AsyncDisposable {
  agent: Agent;
  can: MachineCapabilities;
  /** What the kernel logged before the test began. */
  bootLog: readonly LogLine[];
  /** The taint flags that earlier use of the kernel left, and that are not the test's fault. */
  taintBefore: number;
  /** Resolves if the machine stops by itself, once its console has been read to the end. */
  stopped: Promise<Stop>;
  /** The latest console output, which is the only evidence once the agent is dead. */
  console(): string;
  /** Reports how the test left the kernel, so that a runner knows whether another test may use it. */
  leave(condition: Condition): void;
}

/** A saved state from which further machines can start. */
export interface SavedMachine {
  /**
   * Starts a machine whose log begins with the saved machine's log. The code under test runs at once, so the agent
   * may never answer. Returns undefined if the state was dropped to make room.
   */
  start(): Promise<Machine | undefined>;
}

/** A kernel did not boot as far as the agent. */
export class BootError extends CodeError {
  constructor(
    message: string,
    readonly console: string,
  ) {
    super(message);
  }
}

/** What a launcher's machines offer. The code above a target asks these questions, and never which target it has. */
export interface Capabilities {
  /** Every machine starts in the same state, and runs no program but the test's. */
  isolate: boolean;
  /** The machines get all of the plan's devices, and not only its userland. */
  attachDevices: boolean;
  /** The kernel is discarded after the run, so it may take a module that cannot be unloaded. */
  discardKernel: boolean;
  /** Times that are measured on the machines reflect the code, and may be judged. */
  judgeTimes: boolean;
}

/** Starts the machines of one plan. */
export interface Launcher {
  info: TargetInfo;
  can: Capabilities;
  /** Multiplies the default timeouts. */
  slowdown: number;
  /** Notes for the result of each test. */
  notes: readonly Note[];
  /** If set, tests run one at a time with nothing beside them. Tests with the same value can share a boot. */
  exclusive?: string;
  /** Returns the launcher for one test, or the reason why the test cannot run here. */
  forTest(demands: Demands): Launcher | string;
  start(options?: { toSave?: boolean }): Promise<Machine>;
}

/** A place where kernels run: QEMU or a runner. */
export interface Target {
  /** The profile for each kind of suite that names none. Without these, `kernel` decides. */
  defaultProfiles?: Record<SuiteKind, string>;
  userlands: UserlandCarrier;
  /** Whether every kernel is booted for its tests alone, so that it may be slowed down with checks. */
  discardsKernels?: boolean;
  /** What every kernel needs to boot here, if kernrig builds it. */
  needs?(arch: Architecture): Promise<KernelNeeds>;
  /** Gets a suite's kernel from the provider, with the options that it needs to boot here, or returns the running kernel. */
  kernel(profile: Profile | undefined, options: KconfigOption[], provider: KernelProvider): Promise<Kernel>;
  prepare(plan: MachinePlan): Promise<Launcher>;
}
