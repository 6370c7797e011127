import { EnvironmentError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { withBootModules } from '../../build/guest/boot-modules.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { qemuUserlands } from '../devices/userland.js';
import { optionsLacking } from '../needed-options.js';
import type { Launcher, Machine, MachinePlan, Target } from '../target.js';
import { type AcceleratorChoice, AcceleratorChooser } from './accelerator.js';
import type { Invocation } from './arguments.js';
import { boot } from './boot.js';
import { blameRawArguments, kernelForMachine, whyNoDevices, whyNoSnapshot } from './device-support.js';
import { hasHotplug } from './hotplug.js';
import { identifyHost, needsPci } from './installed-qemu.js';
import { greet, restorer, type Starter } from './restorer.js';
import { type CachedSnapshot, obtainSnapshot } from './snapshot.js';

export interface QemuOptions {
  accel?: AcceleratorChoice;
  /** Boots for every test instead of restoring a snapshot. */
  cold?: boolean;
}

/** PCI devices get root ports if the kernel has hotplug, and are there from the boot otherwise. */
function invocationOf(plan: MachinePlan, accel: Invocation['accel']): Invocation {
  const plugged = plan.devices.flatMap(({ plug }) => (plug && !plug.usbPort ? plug : []));
  return { plan, accel, ...(hasHotplug(plan.kernel) ? { rootPorts: plugged.length > 0 } : { plugged }) };
}

/** A launcher that skips every test. */
function unable(reason: string): Launcher {
  return {
    info: { name: 'qemu', virtual: true },
    can: { isolate: true, attachDevices: true, discardKernel: true, judgeTimes: false },
    slowdown: 1,
    notes: [],
    forTest: () => reason,
    start: () => Promise.reject(new EnvironmentError(`the test ${reason}`)),
  };
}

/** Runs kernels in QEMU on this host. */
export function qemuTarget({ accel: choice = 'auto', cold }: QemuOptions, context: BuildContext): Target {
  const { signal } = context;
  const chooser = new AcceleratorChooser(choice, (plan) => firstBoot(invocationOf(plan, 'tcg')), context);

  /** Boots once, so that a kernel which does not boot is not tried again by every test. */
  async function firstBoot(invocation: Invocation): Promise<{ snapshot?: CachedSnapshot; whyCold?: string }> {
    const wantsCold = cold || invocation.plan.cold;
    const whyCold = wantsCold ? undefined : await whyNoSnapshot(invocation.plan, signal);
    if (wantsCold || whyCold) {
      await (await boot(invocation, signal))[Symbol.asyncDispose]();
      return { whyCold };
    }
    const host = await identifyHost(invocation.plan.kernel.toolchain.arch.qemu.program, context);
    const snapshot = await obtainSnapshot(invocation, host, context);
    return typeof snapshot === 'string' ? { whyCold: `QEMU cannot save the machine (${snapshot})` } : { snapshot };
  }

  return {
    userlands: qemuUserlands,
    discardsKernels: true,
    needs: async (arch) => ({ full: await needsPci(arch, context) }),
    kernel(profile, options, provider): Promise<Kernel> {
      const forPort = profile ? optionsLacking(profile, 'qemu-port.config') : [];
      return provider(profile?.name, [...forPort, ...options]);
    },
    async prepare(asked: MachinePlan): Promise<Launcher> {
      const kernel = await kernelForMachine(asked, context);
      const plan = { ...asked, kernel, root: await withBootModules(asked.root, kernel, context) };
      const lacking = await whyNoDevices(plan, context);
      if (lacking) return unable(lacking);
      const accel = await chooser.choose(plan);
      const invocation = invocationOf(plan, accel);
      const failed = (error: unknown): Promise<never> =>
        accel === 'kvm' ? chooser.kvmFailed(error, plan) : Promise.reject(error);
      const { snapshot, whyCold } = await firstBoot(invocation)
        .catch(failed)
        .catch((error: unknown) => {
          throw blameRawArguments(error, plan);
        });
      const launch: Starter = snapshot
        ? restorer(invocation, snapshot, context)
        : async () => greet(await boot(invocation, signal));
      const launcher: Launcher = {
        info: { name: 'qemu', accel, virtual: true },
        can: { isolate: true, attachDevices: true, discardKernel: true, judgeTimes: plan.clock === 'instructions' },
        slowdown: accel === 'tcg' ? 2 : 1,
        notes: whyCold ? [`booted without a snapshot, because ${whyCold}`] : [],
        forTest: () => launcher,
        async start({ toSave } = {}): Promise<Machine> {
          const qemu = await launch(toSave).catch(failed);
          if (accel === 'kvm') chooser.kvmWorked();
          return qemu;
        },
      };
      return launcher;
    },
  };
}
