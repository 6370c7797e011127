import type { Architecture } from '../../base/architecture.js';
import { CodeError, UsageError } from '../../base/errors.js';
import { Memo } from '../../base/memo.js';
import type { BuildContext } from '../../build/context.js';
import { buildInitramfs, type Initramfs } from '../../build/guest/initramfs.js';
import { DroppedOption } from '../../build/kernel/kconfig/configure.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { KernelSupply } from '../../build/kernel/kernel-supply.js';
import { checkHost } from '../../host/checks.js';
import { failedBy, firstErrorPlace, splitExplanation } from '../../results/failures.js';
import type { Cell } from '../../spec/project/cell.js';
import { formatOption } from '../../spec/project/kconfig-option.js';
import type { Profiles } from '../../spec/project/profile.js';
import type { Clock } from '../../spec/suite/clock.js';
import { failsAny } from '../../spec/suite/faults.js';
import type { LeakCheck } from '../../spec/suite/leak-check.js';
import { optionsIfPossible } from '../../target/needed-options.js';
import {
  BootError,
  type Demands,
  type Disk,
  type Launcher,
  type MachinePlan,
  type Target,
} from '../../target/target.js';
import { reportingCrashes } from '../detectors/crashes.js';
import { chooseLeakDetector } from '../detectors/leaks/detectors.js';
import type { Before } from '../detectors/leaks/leftovers.js';
import { canTrack, withTracker } from '../detectors/leaks/tracker.js';
import { leftoverWatchers, surveyTwin } from '../detectors/leaks/watchers.js';
import { findingStrayFiles } from '../detectors/stray-files.js';
import { clearingUp } from '../engine/collect.js';
import { SharedSetUp } from '../engine/shared-set-up.js';
import type { Verdict } from '../engine/verdict.js';
import { whyNoFaults } from '../explore/injector.js';
import { withSelftests } from '../steps/ktap/selftests.js';
import { Measurements } from '../steps/measure/measurements.js';
import { bootFailure } from './boot-failure.js';
import { type Timing, timingOf } from './clock.js';
import { diskOf } from './disk.js';
import type { Detector, Job, Payload, SelectedTest } from './job.js';
import { buildPayload } from './payload.js';
import { unmetBy } from './unmet.js';
import { wrongSpec } from './wrong-spec.js';

/** Where tests get their kernels and machines, and what the command line overrides. */
export interface TestEnvironment {
  kernels: KernelSupply;
  profiles: Profiles;
  target: Target;
  /** Where timing suites go on the wall clock; without one they are skipped. */
  timingTarget?: Target;
  arch?: Architecture;
  profile?: string;
  cmdline?: string;
  leaks?: LeakCheck;
  clock?: Clock;
  /** For every test; they come before a test's own. */
  detectors?: Detector[];
  /** What sets this bench apart from the others of its run. */
  cell?: Cell;
  /** Whether a spec that turns out to be wrong costs only its own tests. Otherwise the mistake is thrown. */
  keepGoing?: boolean;
}

/** A test that is ready to run, or that has its verdict without running. */
export type Prepared = { job: Job; verdict?: undefined } | { job?: undefined; verdict: Verdict; kernel?: Kernel };

const baseTimeoutMs = 30_000;
const longestTimeoutMs = 24 * 3_600_000;
/** The orders of two threads of two steps. */
const usualVariants = 6;

/** The verdict for the tests that need what does not apply or build. */
function buildFailure({ message: output }: CodeError): Verdict {
  return {
    status: 'fail',
    ...failedBy([{ kind: 'build', source: firstErrorPlace(output), ...splitExplanation(output) }]),
  };
}

/** Builds and boots what tests need, each thing once. Where a step returns a text, that is why the test is skipped. */
export class Preparer {
  readonly #kernels = new Memo<Promise<Kernel>>();
  readonly #guests = new Memo<Promise<Initramfs>>();
  readonly #payloads = new Memo<Promise<Payload>>();
  readonly #disks = new Memo<Disk>();
  readonly #launchers = new Memo<Promise<Launcher>>();
  readonly #setUps = new Memo<SharedSetUp>();
  readonly #twins = new Memo<Promise<Before>>();
  readonly #lostByStack = new Memo<Job['lostByStack']>();
  #hostChecked?: Promise<void>;

  constructor(
    private readonly bench: TestEnvironment,
    private readonly context: BuildContext,
  ) {}

  /** What does not apply, build or boot fails the tests that need it. */
  async prepare(selected: SelectedTest): Promise<Prepared> {
    const { bench } = this;
    const timing = timingOf(selected, bench);
    if (typeof timing === 'string') return { verdict: { status: 'skip', message: timing } };
    // A missing QEMU should not come to light after minutes of building.
    this.#hostChecked ??= checkHost('guests', bench.arch);
    await this.#hostChecked;
    const target = (selected.suite.kind === 'timing' && timing.clock === 'wall' && bench.timingTarget) || bench.target;
    let kernel: Kernel | undefined;
    try {
      kernel = await this.#kernel(selected, target);
      const job = await this.#job(selected, kernel, target, timing);
      return typeof job === 'string' ? { kernel, verdict: { status: 'skip', message: job } } : { job };
    } catch (error) {
      if (error instanceof BootError && kernel) return { kernel, verdict: await bootFailure(error, kernel) };
      if (error instanceof CodeError) return { kernel, verdict: buildFailure(error) };
      // Until there is a kernel, a mistake is the whole command's, unless it is in what this suite asks of the kernel.
      const { profile, kconfig } = selected.suite;
      const isOwn = kernel || (error instanceof DroppedOption && (profile || kconfig.length > 0));
      if (error instanceof UsageError && isOwn && bench.keepGoing) return { kernel, verdict: wrongSpec(error) };
      throw error;
    }
  }

  #kernel({ suite }: SelectedTest, target: Target): Promise<Kernel> {
    const { profiles, kernels, profile: name = suite.profile ?? target.defaultProfiles?.[suite.kind] } = this.bench;
    const profile = name === undefined ? undefined : profiles.get(name);
    const forDisk = suite.vm.disk ? optionsIfPossible(profile ?? { options: [] }, 'scratch-disk.config') : [];
    const options = [...forDisk, ...suite.kconfig];
    return this.#kernels.of([target, name, ...options.map(formatOption)], () =>
      target.kernel(profile, options, kernels),
    );
  }

  async #job(
    selected: SelectedTest,
    kernel: Kernel,
    target: Target,
    timing: Timing,
    check = this.bench.leaks,
  ): Promise<Job | string> {
    const { bench, context } = this;
    const { suite, test } = selected;
    const unmet = unmetBy(kernel, selected);
    if (unmet) return unmet;
    const leaks = chooseLeakDetector(check ?? test.leaks, kernel.config);
    if (typeof leaks === 'string') return leaks;

    const initramfs = await this.#guests.of([kernel.toolchain.id], () => buildInitramfs(kernel.toolchain, context));
    const ofSuite = await this.#payloads.of([suite, kernel], () => buildPayload(suite, kernel, initramfs, context));
    const tested = await withSelftests(ofSuite, test, kernel, context);
    if (typeof tested === 'string') return tested;

    const profile = bench.profiles.get(kernel.profile ?? (kernel.config.has('KASAN') ? 'debug' : 'preempt'));
    const { clock, cpus, timed } = timing;
    const { disk, memory = profile.memory } = suite.vm;
    const slowdown = profile.slowdown * timing.slowdown;
    const plan = {
      ...{ kernel, initramfs, cpus, clock, memory },
      cmdline: [profile.cmdline, leaks?.cmdline, suite.cmdline, bench.cmdline].filter(Boolean).join(' '),
      disk: disk && this.#disks.of([disk], () => diskOf(disk)),
      slowdown: slowdown * (leaks?.slowdown ?? 1),
    };
    const modules = tested.modules.map(({ name }) => name);
    const launcher = await this.#launcher(target, plan, {
      modules,
      inTree: tested.inTree,
      cpus: test.requires.cpus ?? 1,
      timed,
    });
    if (typeof launcher === 'string') return launcher;
    const noFaults = failsAny(test.faults) && whyNoFaults(kernel, launcher.info);
    if (noFaults) return noFaults;

    // The tracker slows every allocation. It cannot be unloaded, so it stays out of a runner's own kernel.
    const tracks =
      modules.length > 0 &&
      (leaks !== undefined || test.leftovers !== false) &&
      canTrack(kernel) &&
      (!timed || leaks !== undefined) &&
      (launcher.info.accel !== undefined || kernel.tree !== undefined);
    const payload = tracks ? await this.#payloads.of([tested], () => withTracker(tested, kernel, context)) : tested;
    const underKmemleak = async (again: SelectedTest['test']): Promise<Job | undefined> => {
      const job = await this.#job({ ...selected, test: again }, kernel, target, timing, 'kmemleak');
      if (typeof job === 'string') return undefined;
      const watchers = job.detectors.filter((it) => !bench.detectors?.includes(it));
      return { ...job, detectors: watchers, measurements: new Measurements(clock, true) };
    };

    const allowedMs = baseTimeoutMs + (payload.selftestsMs ?? 0);
    return {
      ...selected,
      underKmemleak,
      lostByStack: this.#lostByStack.of([ofSuite], () => new Map()),
      ...{ kernel, payload, launcher, clock, leaks, cmdline: plan.cmdline },
      ...this.#setUp(selected, payload, launcher, tracks),
      defaultTimeout: Math.min(allowedMs * slowdown * (launcher.info.accel === 'tcg' ? 2 : 1), longestTimeoutMs),
    };
  }

  async #launcher(target: Target, plan: MachinePlan, demands: Demands): Promise<Launcher | string> {
    const { kernel, cmdline, cpus, clock, memory, disk } = plan;
    const shared = await this.#launchers.of([target, kernel.id, cmdline, cpus, clock, memory, disk?.id], () =>
      target.prepare(plan),
    );
    if (disk && !shared.info.accel) return 'needs QEMU for its disk';
    return shared.forTest?.(demands) ?? shared;
  }

  /** A test shares its suite's set-up, unless something has to watch that. */
  #setUp(
    { test }: SelectedTest,
    payload: Payload,
    launcher: Launcher,
    tracked: boolean,
  ): Pick<Job, 'machines' | 'detectors' | 'findsLeftovers'> {
    const common = this.#setUps.of([payload, launcher], () => new SharedSetUp(launcher));
    const sweeps = failsAny(test.faults);
    // Only guests start out alike.
    const alike = launcher.info.accel && {
      origin: common,
      surveyTwin: (job: Job): Promise<Before> => this.#twins.of([common], () => surveyTwin({ ...job, payload })),
    };
    const leftovers = leftoverWatchers(test.leftovers, tracked, { origin: {}, repeated: sweeps, ...alike });
    const watchers = [...(this.bench.detectors ?? []), clearingUp, reportingCrashes, ...leftovers, findingStrayFiles];
    const findsLeftovers = test.leftovers ?? tracked;
    if (sweeps || test.leftovers) return { detectors: watchers, findsLeftovers, machines: new SharedSetUp(launcher) };
    if (payload.files.length > 0) common.expect(test.steps.some(({ action }) => action.explore) ? usualVariants : 1);
    return { detectors: watchers, findsLeftovers, machines: common };
  }
}
