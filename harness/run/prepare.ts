import type { BuildContext } from '../build/context.js';
import { buildInitramfs, type Initramfs } from '../build/initramfs.js';
import { holds } from '../build/kconfig/config.js';
import type { Kernel } from '../build/kernel.js';
import type { KernelSupply } from '../build/kernel-supply.js';
import { CodeError } from '../errors.js';
import { checkHost } from '../host/checks.js';
import { type Architecture, isNative } from '../spec/architecture.js';
import type { Cell } from '../spec/cell.js';
import type { Clock } from '../spec/clock.js';
import { failsAny } from '../spec/faults.js';
import type { DiskSpec } from '../spec/guest-extras.js';
import { defaultProfile, type Profiles } from '../spec/profile.js';
import { type Requirements, withinBound } from '../spec/requirements.js';
import type { LeakCheck, Suite } from '../spec/suite.js';
import { optionsIfPossible } from '../target/needed-options.js';
import { BootError, type Disk, type Launcher, type Target } from '../target/target.js';
import type { Action } from './action.js';
import { bootFailure } from './boot-failure.js';
import { type Timing, timingOf } from './clock.js';
import { clearingUp } from './collect.js';
import { diskOf } from './disk.js';
import { whyNoFaults } from './injector.js';
import type { Job, Payload, Selected, Watcher } from './job.js';
import { withSelftests } from './ktap/selftests.js';
import { chooseLeakDetector } from './leaks.js';
import { Leftovers } from './leftovers.js';
import { buildPayload } from './payload.js';
import { SharedSetUp } from './shared-set-up.js';
import type { Verdict } from './verdict.js';

/** Where tests get their kernels and machines, and what the command line overrides. */
export interface Bench {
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
  watchers?: Watcher[];
  /** What sets this bench apart from the others of its run. */
  cell?: Cell;
}

/** A test that is ready to run, or that has its verdict without running. */
export type Prepared = { job: Job; verdict?: undefined } | { job?: undefined; verdict: Verdict; kernel?: Kernel };

const baseTimeoutMs = 30_000;
/** The orders of two threads of two steps. */
const usualVariants = 6;

function unmetRequirement({ kconfig, kernel: bounds }: Requirements, kernel: Kernel): string | undefined {
  const option = kconfig.find((it) => !holds(kernel.config, it));
  if (option) return `needs CONFIG_${option.name}=${option.value}`;
  const bound = bounds.find((it) => !withinBound(kernel.release, it));
  return bound && `needs a kernel ${bound.text}, and this is ${kernel.release}`;
}

function unmetBySuite({ vm, tools }: Suite<Action>, { config, toolchain }: Kernel): string | undefined {
  if (vm.disk && !config.has('VIRTIO_BLK')) return 'needs CONFIG_VIRTIO_BLK for its disk';
  if (tools?.length && !isNative(toolchain.arch))
    return "needs a guest that can run the host's programs, for its tools";
  return undefined;
}

/** Does each piece of work once, failed or not. */
function remembering<Key, Value>(): (key: Key, work: () => Promise<Value>) => Promise<Value> {
  const known = new Map<Key, Promise<Value>>();
  return (key, work) => {
    if (!known.has(key)) known.set(key, work());
    return known.get(key) as Promise<Value>;
  };
}

/** Returns what builds and boots all that a test needs. What does not apply, build or boot fails the tests that need it. */
export function preparer(bench: Bench, context: BuildContext): (selected: Selected) => Promise<Prepared> {
  const kernels = remembering<string, Kernel>();
  const guests = remembering<string, Initramfs>();
  const payloads = remembering<Suite<Action>, Payload>();
  const disks = remembering<DiskSpec, Disk>();
  const launchers = remembering<string, Launcher>();
  const setUps = remembering<Payload, Map<Launcher, SharedSetUp>>();
  let hostChecked: Promise<void> | undefined;

  async function prepareOn(kernel: Kernel, selected: Selected, target: Target, timing: Timing): Promise<Prepared> {
    const { clock, cpus, slowdown, timed } = timing;
    const { suite, test } = selected;
    const leaks = chooseLeakDetector(bench.leaks ?? test.leaks, kernel.config);
    const unmet = unmetRequirement(test.requires, kernel) ?? unmetBySuite(suite, kernel);
    if (unmet) return { kernel, verdict: { status: 'skip', message: unmet } };
    if (typeof leaks === 'string') return { kernel, verdict: { status: 'skip', message: leaks } };

    const initramfs = await guests(kernel.toolchain.id, () => buildInitramfs(kernel.toolchain, context));
    const suitesPayload = await payloads(suite, () => buildPayload(suite, kernel, initramfs, context));
    const payload = await withSelftests(suitesPayload, test, kernel, context);
    if (typeof payload === 'string') return { kernel, verdict: { status: 'skip', message: payload } };
    const profile = bench.profiles.get(kernel.profile ?? (kernel.config.has('KASAN') ? 'debug' : defaultProfile));
    const cmdline = [profile.cmdline, leaks?.cmdline, suite.cmdline, bench.cmdline].filter(Boolean).join(' ');
    const plan = {
      kernel,
      initramfs,
      cmdline,
      cpus,
      clock,
      disk: suite.vm.disk && (await disks(suite.vm.disk, async () => diskOf(suite.vm.disk as DiskSpec))),
      memory: suite.vm.memory ?? profile.memory,
      slowdown: profile.slowdown * slowdown * (leaks?.slowdown ?? 1),
    };
    const key = JSON.stringify([target === bench.target, kernel.id, cmdline, cpus, clock, plan.memory, plan.disk]);
    const shared = await launchers(key, () => target.prepare(plan));
    if (plan.disk && shared.info.name !== 'qemu')
      return { kernel, verdict: { status: 'skip', message: 'needs QEMU for its disk' } };
    const modules = payload.modules.map(({ name }) => name);
    const launcher =
      shared.forTest?.({ modules, inTree: payload.inTree, cpus: test.requires.cpus ?? 1, timed }) ?? shared;
    if (typeof launcher === 'string') return { kernel, verdict: { status: 'skip', message: launcher } };
    const ofSuite = await setUps(payload, async () => new Map());
    const common = ofSuite.get(launcher) ?? new SharedSetUp(launcher);
    ofSuite.set(launcher, common);
    const sweeps = failsAny(test.faults);
    const noFaults = sweeps && whyNoFaults(kernel, launcher.info);
    if (noFaults) return { kernel, verdict: { status: 'skip', message: noFaults } };
    // Only guests start out alike.
    const leftovers = test.leftovers ? [new Leftovers(launcher.info.accel ? common : test, sweeps)] : [];
    const watchers = [...(bench.watchers ?? []), clearingUp, ...leftovers];
    const machines = sweeps || test.leftovers ? new SharedSetUp(launcher) : common;
    if (payload.files.length > 0 && machines === common)
      common.expect(test.steps.some(({ action }) => action.explore) ? usualVariants : 1);
    const defaultTimeout = baseTimeoutMs * profile.slowdown * slowdown * (launcher.info.accel === 'tcg' ? 2 : 1);
    return {
      job: { ...selected, kernel, payload, launcher, machines, watchers, cmdline, clock, leaks, defaultTimeout },
    };
  }

  return async (selected) => {
    const { suite } = selected;
    const timing = timingOf(selected, bench);
    if (typeof timing === 'string') return { verdict: { status: 'skip', message: timing } };
    // A missing QEMU should not come to light after minutes of building.
    hostChecked ??= checkHost('guests', bench.arch);
    await hostChecked;
    const target = (suite.kind === 'timing' && timing.clock === 'wall' && bench.timingTarget) || bench.target;
    const name = bench.profile ?? suite.profile;
    const profile = name === undefined ? undefined : bench.profiles.get(name);
    const forDisk = suite.vm.disk
      ? optionsIfPossible(profile ?? bench.profiles.get(defaultProfile), 'scratch-disk.config')
      : [];
    const options = [...forDisk, ...suite.kconfig];
    let kernel: Kernel | undefined;
    try {
      const key = JSON.stringify([target === bench.target, name, options.map(({ name, value }) => [name, value])]);
      kernel = await kernels(key, () => target.kernel(profile, options, bench.kernels));
      return await prepareOn(kernel, selected, target, timing);
    } catch (error) {
      if (error instanceof BootError && kernel) return { kernel, verdict: await bootFailure(error, kernel) };
      if (error instanceof CodeError) return { kernel, verdict: { status: 'fail', message: error.message } };
      throw error;
    }
  };
}
