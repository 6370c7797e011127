import { statSync } from 'node:fs';
import { cpus } from 'node:os';
import { digest } from '../../base/digest.js';
import { EnvironmentError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { withBootModules } from '../../build/guest/boot-modules.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { capture } from '../../host/subprocess.js';
import { requireProgram } from '../../host/tools.js';
import { qemuUserlands } from '../devices/userland.js';
import { optionsLacking } from '../needed-options.js';
import type { Launcher, Machine, MachinePlan, Target } from '../target.js';
import { type AcceleratorChoice, type AcceleratorDecision, chooseAccelerator } from './accelerator.js';
import type { Invocation } from './arguments.js';
import { boot, startOrEnd } from './boot.js';
import { blameRawArguments, kernelForDevices, whyNoDevices, whyNoSnapshot } from './device-support.js';
import { hasHotplug } from './hotplug.js';
import type { QemuProcess } from './process.js';
import { restoreToSave } from './saved-machines.js';
import { obtainSnapshot, restore, type Snapshot } from './snapshot.js';

export interface QemuOptions {
  accel?: AcceleratorChoice;
  /** Boots for every test instead of restoring a snapshot. */
  cold?: boolean;
}

/** Identifies this QEMU and this processor. A snapshot is valid only for the same pair. */
async function identifyHost(qemuProgram: string): Promise<string> {
  const { size, ctimeMs } = statSync(requireProgram(qemuProgram));
  return digest(await capture(qemuProgram, ['--version']), size, ctimeMs, cpus()[0]?.model);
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
  const { signal, progress } = context;
  let identity: Promise<string> | undefined;
  let decision: Promise<AcceleratorDecision> | undefined;

  function hostOf({ toolchain }: Kernel): Promise<string> {
    identity ??= identifyHost(toolchain.arch.qemu.program);
    return identity;
  }

  async function decide(plan: MachinePlan, host: string): Promise<AcceleratorDecision> {
    // A mistake in one suite's raw arguments must not count against KVM.
    const devices = plan.devices.filter(({ raw }) => !raw);
    const decided = await chooseAccelerator(choice, { ...plan, devices }, host, context);
    progress.note(
      decided.accel === 'kvm' ? 'using KVM' : `using TCG emulation${decided.reason ? `: ${decided.reason}` : ''}`,
    );
    return decided;
  }

  /** Boots once, so that a kernel which does not boot is not tried again by every test. */
  async function firstBoot(invocation: Invocation, host: string): Promise<{ snapshot?: Snapshot; whyCold?: string }> {
    const wantsCold = cold || invocation.plan.cold;
    const whyCold = wantsCold ? undefined : await whyNoSnapshot(invocation.plan, signal);
    if (wantsCold || whyCold) {
      await (await boot(invocation, signal))[Symbol.asyncDispose]();
      return { whyCold };
    }
    const snapshot = await obtainSnapshot(invocation, host, context);
    return typeof snapshot === 'string' ? { whyCold: `QEMU cannot save the machine (${snapshot})` } : { snapshot };
  }

  return {
    userlands: qemuUserlands,
    async kernel(profile, options, provider): Promise<Kernel> {
      const forPort = profile ? optionsLacking(profile, 'qemu-port.config') : [];
      const kernel = await provider(profile?.name, [...forPort, ...options]);
      // QEMU is slow to print its version, so it is asked early. `prepare` awaits the same promise and reports a
      // failure.
      hostOf(kernel).catch(() => {});
      return kernel;
    },
    async prepare(asked: MachinePlan): Promise<Launcher> {
      const kernel = kernelForDevices(asked);
      const plan = { ...asked, kernel, root: await withBootModules(asked.root, kernel, context) };
      const lacking = await whyNoDevices(plan, signal);
      if (lacking) return unable(lacking);
      const host = await hostOf(plan.kernel);
      const counting = plan.clock === 'instructions';
      // Only the emulator can count instructions, even if the run's other machines use KVM.
      if (!counting) decision ??= decide(plan, host);
      const { accel, confirm } = await ((!counting && decision) || chooseAccelerator('tcg', plan, host, context));
      const invocation = invocationOf(plan, accel);
      const { snapshot, whyCold } = await firstBoot(invocation, host).catch((error: unknown) => {
        throw blameRawArguments(error, plan);
      });
      confirm();
      const launch = (toSave?: boolean): Promise<QemuProcess> => {
        if (!snapshot) return boot(invocation, signal);
        // A count of instructions must not depend on which other tests were selected.
        return toSave && !counting && plan.devices.every(({ savable }) => savable)
          ? restoreToSave(invocation, snapshot, context)
          : restore(invocation, snapshot, signal);
      };
      const launcher: Launcher = {
        info: { name: 'qemu', accel, virtual: true },
        can: { isolate: true, attachDevices: true, discardKernel: true, judgeTimes: counting },
        slowdown: accel === 'tcg' ? 2 : 1,
        notes: whyCold ? [`booted without a snapshot, because ${whyCold}`] : [],
        forTest: () => launcher,
        async start({ toSave } = {}): Promise<Machine> {
          const qemu = await launch(toSave);
          return startOrEnd(qemu, async () => void (await qemu.during('restore', 60_000, qemu.agent.hello())));
        },
      };
      return launcher;
    },
  };
}
