import { EnvironmentError } from '../../base/errors.js';
import { hostSlowdown } from '../../host/load.js';
import { capture } from '../../host/subprocess.js';
import { BootError } from '../target.js';
import type { Invocation } from './arguments.js';
import { QemuProcess } from './process.js';

/** Runs `start` for a new QEMU, and ends that QEMU if `start` fails. */
export async function startOrEnd(qemu: QemuProcess, start: () => Promise<void>): Promise<QemuProcess> {
  try {
    await start();
    return qemu;
  } catch (error) {
    await qemu[Symbol.asyncDispose]();
    throw error;
  }
}

/** Boots the kernel, reads its boot log, and leaves the agent idle. */
export async function boot(
  invocation: Invocation,
  signal: AbortSignal,
  limitMs = 60_000 * invocation.plan.slowdown * hostSlowdown(),
): Promise<QemuProcess> {
  const { plan, accel } = invocation;
  const sharesTsc = accel === 'tcg' && plan.kernel.toolchain.arch.qemu.tsc;
  const tscKhz = sharesTsc ? Number(await capture(plan.root.agent, ['--tsc-khz'], { signal })) : undefined;
  const qemu = new QemuProcess({ ...invocation, tscKhz }, signal);
  return startOrEnd(qemu, async () => {
    const { readsLog } = await qemu.during('boot', limitMs, qemu.agent.hello());
    if (!readsLog) throw new EnvironmentError('the guest has no /dev/kmsg, so no finding could be seen');
    const log = await qemu.during('boot', limitMs, qemu.agent.idle());
    if (log.whyIncomplete)
      throw new BootError(`${log.whyIncomplete}; add log_buf_len=16M to the command line`, qemu.console());
    qemu.bootLog = log.lines;
  });
}
