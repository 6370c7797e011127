import { type Architecture, defaultArchitecture } from '../../base/architecture.js';
import { CodeError, UsageError } from '../../base/errors.js';
import { Memo } from '../../base/memo.js';
import type { BuildContext } from '../../build/context.js';
import { buildInitramfs } from '../../build/guest/initramfs.js';
import { DroppedOption } from '../../build/kernel/kconfig/configure.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { KernelProvider } from '../../build/kernel/kernel-provider.js';
import { type KernelNeeds, mergeNeeds, needsKey } from '../../build/kernel/needs.js';
import { MissingOptions, ModuleBuildError, type PartialBuild } from '../../build/modules/build-error.js';
import { checkHost } from '../../host/checks.js';
import { failureFields, firstErrorPlace, splitExplanation } from '../../results/failures.js';
import type { Cell } from '../../spec/project/cell.js';
import type { Profiles } from '../../spec/project/profile.js';
import type { Clock } from '../../spec/suite/clock.js';
import { failsAny } from '../../spec/suite/faults.js';
import type { LeakCheck } from '../../spec/suite/leak-check.js';
import type { UserlandSpec } from '../../spec/suite/userland.js';
import type { Device } from '../../target/devices/device.js';
import { devicesOf } from '../../target/devices/devices.js';
import {
  BootError,
  type Demands,
  type Launcher,
  type MachinePlan,
  planKey,
  type RootFileSystem,
  type Target,
} from '../../target/target.js';
import { bootChecks } from '../detectors/boot-checks.js';
import { crashDetector } from '../detectors/crashes.js';
import { chooseLeakDetector } from '../detectors/leaks/leak-detectors.js';
import { leftoverDetectors, listTwin } from '../detectors/leaks/leftover-detectors.js';
import { canTrack, withTracker } from '../detectors/leaks/tracker.js';
import type { Inventory } from '../detectors/listings.js';
import { strayFileDetector } from '../detectors/stray-files.js';
import { collectAndRelease } from '../engine/collect.js';
import { SharedSetUp } from '../engine/shared-set-up.js';
import type { Verdict } from '../engine/verdict.js';
import { whyNoFaults } from '../explore/injector.js';
import { instrumentationOf, withProbe } from '../probe/probe-module.js';
import { Measurements } from '../steps/measure/measurements.js';
import { bootFailure } from './boot-failure.js';
import { type Timing, timingOf } from './clock.js';
import type { Detector, Job, Payload, SelectedTest } from './job.js';
import { suiteNeeds } from './kernel-needs.js';
import { buildPayload } from './payload.js';
import { withSelftests } from './selftests.js';
import { unmetBy } from './unmet.js';
import { openUserland, type Userland, whyNoUserland } from './userland.js';
import { wrongSpec } from './wrong-spec.js';

/** Where tests get their kernels and machines, together with the command line's overrides. */
export interface TestEnvironment {
  kernels: KernelProvider;
  profiles: Profiles;
  target: Target;
  /** The target for timing suites on the wall clock. Without one they are skipped. */
  timingTarget?: Target;
  arch?: Architecture;
  profile?: string;
  cmdline?: string;
  leaks?: LeakCheck;
  userland?: UserlandSpec;
  clock?: Clock;
  /** Further detectors for every test. They run before the test's own. */
  detectors?: Detector[];
  /** The cell of the run's matrix that this environment stands for. */
  cell?: Cell;
  /** If set, a mistake that shows late in a spec fails only that spec's tests. Otherwise it is thrown. */
  keepGoing?: boolean;
}

/** A test that is ready to run, or that got its verdict without running. */
export type Prepared =
  { job: Job; verdict?: undefined } | { job?: undefined; verdict: Verdict; kernel?: Kernel; partial?: PartialBuild };

const baseTimeoutMs = 30_000;
const longestTimeoutMs = 24 * 3_600_000;
/** An estimate of the trials of an `interleave`: two threads of two steps have six orders. */
const usualOrders = 6;

/** The verdict for the tests that need a patch which does not apply, or code which does not build. */
function buildFailure({ message: output }: CodeError): Verdict {
  return {
    status: 'fail',
    ...failureFields([{ kind: 'build', source: firstErrorPlace(output), ...splitExplanation(output) }]),
  };
}

/** Builds and boots what tests need, each thing once. A method that returns a string gives the reason to skip the test. */
export class Preparer {
  readonly #needs = new Memo<Promise<KernelNeeds>>();
  readonly #kernels = new Memo<Promise<Kernel>>();
  readonly #roots = new Memo<Promise<RootFileSystem>>();
  readonly #devices = new Memo<Device[]>();
  readonly #userlands = new Memo<Promise<Userland>>();
  readonly #payloads = new Memo<Promise<Payload>>();
  readonly #probed = new Memo<Promise<Payload | string>>();
  readonly #launchers = new Memo<Promise<Launcher>>();
  readonly #setUps = new Memo<SharedSetUp>();
  readonly #inventories = new Memo<{ inventory?: Inventory }>();
  readonly #twins = new Memo<Promise<Inventory>>();
  readonly #lostByStack = new Memo<Job['lostByStack']>();
  #hostChecked?: Promise<void>;

  constructor(
    private readonly environment: TestEnvironment,
    private readonly context: BuildContext,
  ) {}

  /** A patch that does not apply, or code that does not build or boot, fails only the tests that need it. */
  async prepare(selected: SelectedTest): Promise<Prepared> {
    const { environment } = this;
    const timing = timingOf(selected, environment);
    if (typeof timing === 'string') return { verdict: { status: 'skip', message: timing } };
    // Report a missing QEMU now, and not after minutes of building.
    this.#hostChecked ??= checkHost('guests', environment.arch);
    await this.#hostChecked;
    const target =
      (selected.suite.kind === 'timing' && timing.clock === 'wall' && environment.timingTarget) || environment.target;
    const userland = this.#userlandOf(selected.suite);
    const noUserland = whyNoUserland(userland, environment.arch ?? defaultArchitecture);
    if (noUserland) return { verdict: { status: 'skip', message: noUserland } };
    let kernel: Kernel | undefined;
    try {
      let needs = await this.#needs.of([selected.suite], () =>
        suiteNeeds(selected.suite, this.#devicesOf(selected.suite), this.context),
      );
      if (target.needs) needs = mergeNeeds(needs, await target.needs(environment.arch ?? defaultArchitecture));
      if (userland !== 'busybox') needs = mergeNeeds(needs, target.userlands.needs);
      for (;;) {
        kernel = await this.#kernel(selected, target, needs);
        try {
          const job = await this.#job(selected, kernel, target, timing);
          return typeof job === 'string' ? { kernel, verdict: { status: 'skip', message: job } } : { job };
        } catch (error) {
          // Only a module's build shows all the symbols that it needs.
          if (!(error instanceof MissingOptions && kernel.tree)) throw error;
          const more = mergeNeeds(needs, { forSymbols: error.options });
          if (needsKey(more) === needsKey(needs)) throw error;
          needs = more;
        }
      }
    } catch (error) {
      if (error instanceof BootError && kernel) return { kernel, verdict: await bootFailure(error, kernel) };
      if (error instanceof ModuleBuildError) return { kernel, verdict: buildFailure(error), partial: error.partial };
      if (error instanceof CodeError) return { kernel, verdict: buildFailure(error) };
      // A mistake that prevents the kernel's build is the whole command's, unless it is in this suite's own options.
      const { profile, kconfig } = selected.suite;
      const isOwn = kernel || (error instanceof DroppedOption && (profile || kconfig.length > 0));
      if (error instanceof UsageError && isOwn && environment.keepGoing) return { kernel, verdict: wrongSpec(error) };
      throw error;
    }
  }

  #kernel({ suite }: SelectedTest, target: Target, needs: KernelNeeds): Promise<Kernel> {
    const {
      profiles,
      kernels,
      profile: name = suite.profile ?? target.defaultProfiles?.[suite.kind],
    } = this.environment;
    const profile = name === undefined ? undefined : profiles.get(name);
    return this.#kernels.of([target, name, needsKey(needs)], () =>
      target.kernel(profile, suite.kconfig, (named, all, series) => kernels(named, all, series, needs)),
    );
  }

  #devicesOf(suite: SelectedTest['suite']): Device[] {
    return this.#devices.of([suite], () => devicesOf(suite.vm));
  }

  #userlandOf(suite: SelectedTest['suite']): UserlandSpec {
    return this.environment.userland ?? suite.userland ?? 'busybox';
  }

  async #openUserland(suite: SelectedTest['suite'], arch: Architecture, target: Target): Promise<Userland | undefined> {
    const spec = this.#userlandOf(suite);
    if (spec === 'busybox') return undefined;
    return this.#userlands.of([JSON.stringify(spec), arch, target], () =>
      openUserland(spec, arch, target.userlands, this.context),
    );
  }

  async #job(
    selected: SelectedTest,
    kernel: Kernel,
    target: Target,
    timing: Timing,
    check = this.environment.leaks,
  ): Promise<Job | string> {
    const { environment, context } = this;
    const { suite, test } = selected;
    const userland = await this.#openUserland(suite, kernel.toolchain.arch, target);
    const devices = [...this.#devicesOf(suite), ...(userland ? [userland.device] : [])];
    const unmet = unmetBy(kernel, selected, devices);
    if (unmet) return unmet;
    const ownWords = [suite.cmdline, environment.cmdline].filter(Boolean).join(' ');
    // These checks would distort a time, and the tracker must not stay behind on a runner.
    const checks = timing.timed || !target.discardsKernels ? [] : bootChecks(kernel, ownWords);
    const leaks = chooseLeakDetector(check ?? test.leaks, kernel, checks);
    if (typeof leaks === 'string') return leaks;

    const root = await this.#roots.of([kernel.toolchain.id], () => buildInitramfs(kernel.toolchain, context));
    const ofSuite = await this.#payloads.of([suite, kernel], () =>
      buildPayload(suite, { kernel, root, devices, userland }, context),
    );
    const tested = await withSelftests(ofSuite, test, kernel, context);
    if (typeof tested === 'string') return tested;

    const profile = environment.profiles.get(kernel.profile ?? (kernel.config.has('KASAN') ? 'debug' : 'preempt'));
    const { clock, cpus, timed } = timing;
    const { memory = profile.memory } = suite.vm;
    const slowdown = profile.slowdown * timing.slowdown;
    const plan = {
      ...{ kernel, root, devices, cpus, clock, memory },
      cmdline: [profile.cmdline, ...checks.map((it) => it.cmdline), leaks?.cmdline, ownWords].filter(Boolean).join(' '),
      slowdown: slowdown * (leaks?.slowdown ?? 1),
    };
    const modules = tested.modules.map(({ name }) => name);
    const launcher = await this.#launcher(target, plan, {
      modules,
      inTree: tested.inTree,
      cpus: test.requires.cpus ?? 1,
      timed,
      hostPaths: tested.userland?.hostPaths,
    });
    if (typeof launcher === 'string') return launcher;
    const noFaults = failsAny(test.faults) && whyNoFaults(kernel, launcher.can);
    if (noFaults) return noFaults;

    // The tracker slows every allocation. It cannot be unloaded, so it stays out of a runner's own kernel.
    const tracks =
      modules.length > 0 &&
      (leaks !== undefined || test.leftovers !== false) &&
      canTrack(kernel) &&
      (!timed || leaks !== undefined) &&
      launcher.can.discardKernel;
    const instrumentation = instrumentationOf(test);
    if (test.uninitialized && !kernel.config.has('TRACEPOINTS'))
      return 'needs CONFIG_TRACEPOINTS=y to look for uninitialized memory, as in the debug profile';
    const probed = instrumentation
      ? await this.#probed.of([tested, instrumentation], () =>
          withProbe(tested, instrumentation, { suite, kernel, can: launcher.can }, context),
        )
      : tested;
    if (typeof probed === 'string') return probed;
    const payload = tracks ? await this.#payloads.of([probed], () => withTracker(probed, kernel, context)) : probed;
    const underKmemleak = async (again: SelectedTest['test']): Promise<Job | undefined> => {
      const job = await this.#job({ ...selected, test: again }, kernel, target, timing, 'kmemleak');
      if (typeof job === 'string') return undefined;
      const detectors = job.detectors.filter((it) => !environment.detectors?.includes(it));
      return { ...job, detectors, measurements: new Measurements(clock, true) };
    };

    const allowedMs = baseTimeoutMs + (payload.selftestsMs ?? 0);
    return {
      ...selected,
      underKmemleak,
      lostByStack: this.#lostByStack.of([ofSuite], () => new Map()),
      ...{ kernel, payload, devices, launcher, clock, leaks, cmdline: plan.cmdline },
      ...this.#setUp(selected, payload, launcher, tracks, [...checks, ...(leaks ? [leaks] : [])]),
      defaultTimeout: Math.min(allowedMs * slowdown * launcher.slowdown, longestTimeoutMs),
    };
  }

  async #launcher(target: Target, plan: MachinePlan, demands: Demands): Promise<Launcher | string> {
    const shared = await this.#launchers.of([target, planKey(plan)], () => target.prepare(plan));
    const device = plan.devices.find(({ userland }) => !userland);
    return device && !shared.can.attachDevices ? `needs QEMU for its ${device.name}` : shared.forTest(demands);
  }

  /** Chooses a test's detectors and machines. A test shares its suite's set-up unless a detector must see that set-up. */
  #setUp(
    { test }: SelectedTest,
    payload: Payload,
    launcher: Launcher,
    tracked: boolean,
    last: Detector[],
  ): Pick<Job, 'machines' | 'detectors'> {
    const common = this.#setUps.of([payload, launcher], () => new SharedSetUp(launcher));
    const sweeps = failsAny(test.faults) || test.steps.some(({ action }) => action.race);
    const alike = launcher.can.isolate && {
      shared: this.#inventories.of([common], () => ({})),
      listTwin: (job: Job): Promise<Inventory> => this.#twins.of([common], () => listTwin({ ...job, payload })),
    };
    const detectors = [
      ...(this.environment.detectors ?? []),
      collectAndRelease,
      crashDetector,
      ...leftoverDetectors(test.leftovers, tracked, { shared: {}, repeated: sweeps, ...alike }),
      strayFileDetector,
      ...last,
    ];
    if (sweeps || test.leftovers || test.uninitialized) return { detectors, machines: new SharedSetUp(launcher) };
    if (payload.files.length > 0) common.expect(test.steps.some(({ action }) => action.explore) ? usualOrders : 1);
    return { detectors, machines: common };
  }
}
