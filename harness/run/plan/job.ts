import type { GuestShell } from '../../agent/guest-shell.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { CollectedFiles } from '../../results/store/collected-files.js';
import type { Clock } from '../../spec/suite/clock.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import type { Suite, Test } from '../../spec/suite/suite.js';
import type { Device } from '../../target/devices/device.js';
import type { Launcher } from '../../target/target.js';
import type { Action, StepContext, StepFailure } from '../engine/action.js';
import type { SuiteModule } from '../engine/guest-modules.js';
import type { Session } from '../engine/session.js';
import type { MachineSource } from '../engine/shared-set-up.js';
import type { Measurements } from '../steps/measure/measurements.js';
import type { GuestFile } from './guest-files.js';
import type { Userland } from './userland.js';

/** The modules and files that a suite sends to each of its machines. */
export interface Payload {
  modules: SuiteModule[];
  /** The kernel's own modules that the suite needs, in load order. They are among `files`, and stay loaded. */
  inTree: string[];
  inTreeParams?: Map<string, ModuleParams>;
  /** For each of kernrig's own modules among `inTree`, its file with debug information. */
  ownModules?: Record<string, string>;
  /** The names of the board's devices on the stub I2C adapter. */
  i2c?: string[];
  files: GuestFile[];
  /**
   * The userland that takes the place of busybox, the modules among `inTree` that mounting it needs, and the host's
   * files that the suite reads through it.
   */
  userland?: Userland & { modules: string[]; hostPaths: string[] };
  shell: GuestShell;
  /** The users other than root who run commands. */
  users: string[];
  workdir?: string;
  /** The commands of the guest's busybox. */
  applets: string[];
  selftests?: StepContext['selftests'];
  /** The time to allow for all of the selftests. */
  selftestsMs?: number;
}

export interface SelectedTest {
  id: string;
  suite: Suite<Action>;
  test: Test<Action>;
}

/** A detector's hook. It adds its findings to the session, and returns a failure or a reason if it could not do its work. */
type Hook = (session: Session, job: Job) => Promise<string | StepFailure | undefined>;

/** Code that inspects a trial at fixed points, which are listed here in order. */
export interface Detector {
  /** The name under which results list the detector. */
  name?: string;
  /** What the detector needs on the kernel's command line. */
  cmdline?: string;
  /** Multiplies the time that a boot may take. */
  slowdown?: number;
  /** Is added to the teardown's time limit. */
  extraMs?: number;
  /** `started` and `ended` have no time limit, and are called whatever happens to the machine. */
  started?(session: Session, job: Job): Promise<void>;
  /** `beforeLoad` and `beforeSteps` are skipped on a machine that was restored after its suite's set-up. */
  beforeLoad?: Hook;
  beforeSteps?: Hook;
  afterSteps?: Hook;
  afterUnload?: Hook;
  ended?(session: Session, job: Job): Promise<void>;
}

/** A test together with everything that was built for it. */
export interface Job extends SelectedTest {
  kernel: Kernel;
  payload: Payload;
  devices: Device[];
  launcher: Launcher;
  machines: MachineSource;
  detectors: Detector[];
  /** The one of the detectors that looks for leaks. */
  leaks?: Detector;
  cmdline: string;
  clock: Clock;
  /** Prepares a test of the same suite for a kernel that runs kmemleak. Returns undefined if the kernel cannot. */
  underKmemleak(test: Test<Action>): Promise<Job | undefined>;
  /** For each allocation stack, whether kmemleak found its memory lost. A suite's tests share the map. */
  lostByStack: Map<string, boolean>;
  /** Receives the samples of the running test. */
  measurements?: Measurements;
  /** Receives the files that the running test collects. */
  collected?: CollectedFiles;
  /** The time limit of each phase for which the spec states none. */
  defaultTimeout: number;
}
