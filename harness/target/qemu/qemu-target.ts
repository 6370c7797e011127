import { statSync } from 'node:fs';
import { cpus } from 'node:os';
import { digest } from '../../base/digest.js';
import type { BuildContext } from '../../build/context.js';
import { withBootModules } from '../../build/guest/boot-modules.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { capture } from '../../host/subprocess.js';
import { requireProgram } from '../../host/tools.js';
import { optionsLacking } from '../needed-options.js';
import type { Launcher, Machine, MachinePlan, Target } from '../target.js';
import { type AcceleratorChoice, type AcceleratorDecision, chooseAccelerator } from './accelerator.js';
import { boot, startOrEnd } from './boot.js';
import type { QemuProcess } from './process.js';
import { restoreToSave } from './saved-machines.js';
import { obtainSnapshot, restore } from './snapshot.js';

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
    const decided = await chooseAccelerator(choice, plan, host, context);
    progress.note(
      decided.accel === 'kvm' ? 'using KVM' : `using TCG emulation${decided.reason ? `: ${decided.reason}` : ''}`,
    );
    return decided;
  }

  return {
    async kernel(profile, options, provider): Promise<Kernel> {
      const forPort = profile ? optionsLacking(profile, 'qemu-port.config') : [];
      const kernel = await provider(profile?.name, [...forPort, ...options]);
      // QEMU is slow to print its version, so it is asked early. `prepare` awaits the same promise and reports a
      // failure.
      hostOf(kernel).catch(() => {});
      return kernel;
    },
    async prepare(asked: MachinePlan): Promise<Launcher> {
      const plan = { ...asked, root: await withBootModules(asked.root, asked.kernel, context) };
      const host = await hostOf(plan.kernel);
      const counting = plan.clock === 'instructions';
      // Only the emulator can count instructions, even if the run's other machines use KVM.
      if (!counting) decision ??= decide(plan, host);
      const { accel, confirm } = await ((!counting && decision) || chooseAccelerator('tcg', plan, host, context));
      const invocation = { plan, accel };
      const snapshot = cold || plan.cold ? undefined : await obtainSnapshot(invocation, host, context);
      // Boot once now, so that a kernel which does not boot is not tried again by every test.
      if (!snapshot) await (await boot(invocation, signal))[Symbol.asyncDispose]();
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
        notes: [],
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
