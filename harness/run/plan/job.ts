import type { Kernel } from '../../build/kernel/kernel.js';
import type { Collected } from '../../results/store/collected-files.js';
import type { Clock } from '../../spec/suite/clock.js';
import type { Suite, Test } from '../../spec/suite/suite.js';
import type { Launcher } from '../../target/target.js';
import type { LeakDetector } from '../detectors/leaks/detectors.js';
import type { Action, StepContext, StepFailure } from '../engine/action.js';
import type { SuiteModule } from '../engine/guest-modules.js';
import type { Session } from '../engine/session.js';
import type { SharedSetUp } from '../engine/shared-set-up.js';
import type { Measurements } from '../steps/measure/measurements.js';

/** A file for the guest. */
export interface GuestFile {
  path: string;
  /** On the host. */
  source: string;
  mode: number;
}

/** What a suite puts on each of its machines. */
export interface Payload {
  modules: SuiteModule[];
  /** The kernel's own modules that it needs, in order. They are among the files, and stay loaded. */
  inTree: string[];
  files: GuestFile[];
  /** The commands of the guest's busybox. */
  applets: string[];
  selftests?: StepContext['selftests'];
  /** How long the kernel's own runner would give those selftests together. */
  selftestsMs?: number;
}

/** A test that was selected to run. */
export interface SelectedTest {
  id: string;
  suite: Suite<Action>;
  test: Test<Action>;
}

/** Does something of its own at points of a trial. Each call returns why it could not, which fails the test. */
export type Detector = Partial<
  Record<
    'beforeLoad' | 'beforeSteps' | 'afterSteps' | 'afterUnload',
    (session: Session, job: Job) => Promise<string | StepFailure | undefined>
  > &
    // Around the phases, with no time limit, and whatever becomes of the machine.
    Record<'started' | 'ended', (session: Session, job: Job) => Promise<undefined>>
>;

/** A test with everything built that it needs. */
export interface Job extends SelectedTest {
  kernel: Kernel;
  payload: Payload;
  launcher: Launcher;
  machines: Pick<SharedSetUp, 'start' | 'offer'>;
  /** One that has to see the set-up needs machines that share none. */
  detectors: Detector[];
  cmdline: string;
  clock: Clock;
  leaks?: LeakDetector;
  /** The same test, or one like it, on a kernel that runs kmemleak; undefined if there can be none. */
  underKmemleak(test: Test<Action>): Promise<Job | undefined>;
  /** For its whole suite: whether kmemleak found the memory lost that was allocated with some stack. */
  lostByStack: Map<string, boolean>;
  findsLeftovers: boolean;
  /** Where its steps put their samples, once it runs. */
  measurements?: Measurements;
  /** Where the files that it asks for go, once it runs. */
  collected?: Collected;
  /** The limit on each phase, where the spec states none. */
  defaultTimeout: number;
}
