import { accessSync, constants } from 'node:fs';
import { hostname, release } from 'node:os';
import { type Architecture, isNative } from '../../base/architecture.js';
import { EnvironmentError, errorCode, errorText, UsageError } from '../../base/errors.js';
import { readJson, writeJson } from '../../build/cache/json-file.js';
import type { BuildContext } from '../../build/context.js';
import { BootError, type MachinePlan } from '../target.js';
import type { Accelerator } from './arguments.js';
import { boot } from './boot.js';

export type AcceleratorChoice = Accelerator | 'auto';

/** With a working KVM, even a debug kernel boots in a second or two. */
const trialMs = 6000;

/** Why /dev/kvm cannot be opened, with the fix. */
export function kvmObstacle(): string | undefined {
  try {
    accessSync('/dev/kvm', constants.R_OK | constants.W_OK);
    return undefined;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return 'there is no /dev/kvm; turn on virtualisation in the firmware';
    return 'this user may not open /dev/kvm; join the group "kvm" and log in again';
  }
}

/** Refuses KVM for a guest of another architecture. */
export function checkAccelerator(choice: AcceleratorChoice | undefined, arch: Architecture): void {
  if (choice === 'kvm' && !isNative(arch))
    throw new UsageError(`--arch ${arch.name} needs the emulator on this host; leave out --accel kvm`);
}

/** Boots under KVM, and returns the reason if that fails. */
async function tryKvm(plan: MachinePlan, context: BuildContext): Promise<string | undefined> {
  using _task = context.progress.task('trying a boot under KVM');
  try {
    await using _qemu = await boot({ plan, accel: 'kvm' }, context.signal, trialMs * plan.slowdown);
    return undefined;
  } catch (error) {
    if (!(error instanceof BootError || error instanceof EnvironmentError)) throw error;
    return `/dev/kvm opens, but a trial boot failed (${errorText(error).split('\n')[0]})`;
  }
}

export interface AcceleratorDecision {
  accel: Accelerator;
  /** Why KVM is not used. */
  reason?: string;
  /**
   * Remembers the decision. Call it once a kernel has booted, because until then a failed trial may be the kernel's
   * fault.
   */
  confirm(): void;
}

/**
 * Chooses KVM or emulation. /dev/kvm may open and still not work, as in some nested machines, so only a boot proves it.
 */
export async function chooseAccelerator(
  choice: AcceleratorChoice,
  plan: MachinePlan,
  host: string,
  context: BuildContext,
): Promise<AcceleratorDecision> {
  if (choice === 'tcg') return { accel: 'tcg', confirm() {} };
  const { arch } = plan.kernel.toolchain;
  checkAccelerator(choice, arch);
  if (!isNative(arch)) return { accel: 'tcg', reason: `this host is not ${arch.name}`, confirm() {} };
  const memo = context.cache.note('kvm', host, hostname(), release());
  const obstacle = kvmObstacle();
  let known = obstacle ? { reason: obstacle } : readJson<{ reason?: string }>(memo);
  if (!obstacle && known?.reason && choice === 'kvm') known = undefined;
  const { reason } = known ?? { reason: await tryKvm(plan, context) };
  if (reason && choice === 'kvm') throw new EnvironmentError(`--accel kvm cannot be used: ${reason}`);
  return { accel: reason ? 'tcg' : 'kvm', reason, confirm: () => void (known || writeJson(memo, { reason })) };
}
