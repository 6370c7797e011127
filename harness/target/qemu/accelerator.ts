import { type Architecture, isNative } from '../../base/architecture.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { hostSlowdown } from '../../host/load.js';
import { BootError, type MachinePlan } from '../target.js';
import type { Accelerator } from './arguments.js';
import { boot } from './boot.js';
import { blamesKvm, KvmRecord, kvmObstacle } from './kvm-verdict.js';

export type AcceleratorChoice = Accelerator | 'auto';

/** With a working KVM, even a debug kernel boots in a second or two. */
const trialMs = 6000;

/** Refuses KVM for a guest of another architecture. */
export function checkAccelerator(choice: AcceleratorChoice | undefined, arch: Architecture): void {
  if (choice === 'kvm' && !isNative(arch))
    throw new UsageError(`--arch ${arch.name} needs the emulator on this host; leave out --accel kvm`);
}

const unusable = (why: string): Error => new EnvironmentError(`--accel kvm cannot be used: ${why}`);

/** A mistake in one suite's raw arguments must not count against KVM. */
const withoutRawArguments = (plan: MachinePlan): MachinePlan => ({
  ...plan,
  devices: plan.devices.filter(({ raw }) => !raw),
});

/**
 * Chooses KVM or emulation, once for a run. /dev/kvm may open and still not work, as in some nested machines, so only a
 * boot proves it. A failed boot counts against KVM only if the same kernel boots under emulation.
 */
export class AcceleratorChooser {
  #decision?: Promise<Accelerator>;
  #record?: KvmRecord;
  #worked = false;

  constructor(
    private readonly choice: AcceleratorChoice,
    /** Throws if a plan's kernel does not boot under emulation. */
    private readonly bootEmulated: (plan: MachinePlan) => Promise<unknown>,
    private readonly context: BuildContext,
  ) {}

  async choose(plan: MachinePlan): Promise<Accelerator> {
    // Only the emulator can count instructions, even if the run's other machines use KVM.
    if (plan.clock === 'instructions') return 'tcg';
    // If another plan's kernel does not boot at all, it decides nothing, and this plan's kernel is tried.
    if (this.#decision) return this.#decision.catch(() => this.choose(plan));
    this.#decision = this.#decide(withoutRawArguments(plan)).catch((error: unknown) => {
      this.#decision = undefined;
      throw error;
    });
    return this.#decision;
  }

  /** Call this when a machine has answered under KVM. */
  kvmWorked(): void {
    if (!this.#worked) this.#record?.write(undefined);
    this.#worked = true;
  }

  /** Call this when a machine has not started under KVM. It throws an error that blames KVM or the kernel. */
  async kvmFailed(error: unknown, plan: MachinePlan): Promise<never> {
    const verdict = this.#record?.read();
    if (error instanceof EnvironmentError && blamesKvm(error.message)) {
      this.#record?.forget();
      throw this.choice === 'kvm' ? unusable(error.message) : error;
    }
    const proven = this.choice === 'auto' || this.#worked || (verdict && !verdict.failure);
    if (proven || !(error instanceof BootError)) throw error;
    await this.bootEmulated(plan);
    throw unusable(`${error.message}; the same kernel boots under emulation`);
  }

  async #decide(plan: MachinePlan): Promise<Accelerator> {
    const { choice, context } = this;
    const { arch } = plan.kernel.toolchain;
    checkAccelerator(choice, arch);
    if (choice === 'tcg' || !isNative(arch)) {
      context.progress.note('using TCG emulation');
      return 'tcg';
    }
    const obstacle = kvmObstacle();
    if (obstacle && choice === 'kvm') throw unusable(obstacle);
    this.#record = new KvmRecord(context.cache, arch.qemu.program);
    const useKvm = !obstacle && (choice === 'kvm' || (await this.#works(plan, this.#record)));
    context.progress.note(useKvm ? 'using KVM' : 'using TCG emulation ("kernrig doctor" says why)');
    return useKvm ? 'kvm' : 'tcg';
  }

  async #works(plan: MachinePlan, record: KvmRecord): Promise<boolean> {
    const known = record.read();
    if (known) return !known.failure;
    const failure = await this.#tryKvm(plan);
    if (failure) await this.bootEmulated(plan);
    record.write(failure);
    return !failure;
  }

  /** Boots under KVM, and returns the reason if that fails. */
  async #tryKvm(plan: MachinePlan): Promise<string | undefined> {
    const { progress, signal } = this.context;
    using _task = progress.task('checking whether KVM works here');
    try {
      await using _qemu = await boot({ plan, accel: 'kvm' }, signal, trialMs * plan.slowdown * hostSlowdown());
      return undefined;
    } catch (error) {
      if (!(error instanceof BootError || error instanceof EnvironmentError)) throw error;
      return error.message;
    }
  }
}
