import { EnvironmentError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import type { Invocation } from './arguments.js';
import { startOrEnd } from './boot.js';
import type { QemuProcess } from './process.js';
import { restoreToSave } from './saved-machines.js';
import { type CachedSnapshot, restore } from './snapshot.js';

/** Starts a machine and waits for its agent. With `toSave`, the machine can be saved again if its plan allows that. */
export type Starter = (toSave?: boolean) => Promise<QemuProcess>;

/** Waits for the agent of a new machine, and ends the machine if there is no answer. */
export const greet = (qemu: QemuProcess): Promise<QemuProcess> =>
  startOrEnd(qemu, async () => void (await qemu.during('restore', 60_000, qemu.agent.hello())));

/**
 * Starts machines from a snapshot. Its key cannot cover all that it depends on, such as QEMU's firmware, so a snapshot
 * that fails before it has ever restored in this run is taken again, once.
 */
export function restorer(invocation: Invocation, cached: CachedSnapshot, context: BuildContext): Starter {
  const { clock, devices } = invocation.plan;
  // A count of instructions must not depend on which other tests were selected.
  const savable = clock !== 'instructions' && devices.every((device) => device.savable);
  const startFrom = async (snapshot: CachedSnapshot, toSave?: boolean): Promise<QemuProcess> =>
    greet(
      await (toSave && savable
        ? restoreToSave(invocation, snapshot, context)
        : restore(invocation, snapshot, context.signal)),
    );
  let restored = false;
  let replacement: Promise<CachedSnapshot> | undefined;

  return async (toSave) => {
    if (!replacement) {
      try {
        const qemu = await startFrom(cached, toSave);
        restored = true;
        return qemu;
      } catch (error) {
        if (!(error instanceof EnvironmentError) || (restored && !replacement)) throw error;
        if (!replacement) context.progress.note(`taking the snapshot again: ${error.message.split('\n')[0]}`);
        replacement ??= cached.replace();
      }
    }
    return startFrom(await replacement, toSave);
  };
}
