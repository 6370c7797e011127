import type { SideProcess } from '../../agent/side-process.js';
import type { Bus } from '../../build/kernel/kernel.js';

/** A piece of hardware that a suite asks for. */
export interface Device {
  /** Devices with the same id are alike, content included. */
  id: string;
  /** Names the device in a message: "needs QEMU for its disk". */
  name: string;
  /** The fragment in kernel-configs/ that is added to the suite's kernel. */
  fragment: string;
  /** The driver's option, without which a test is skipped, and its module, which is loaded if it is not built in. */
  driver: { option: string; module: string };
  /** Whether a snapshot holds all of the device's state after the guest has used it. */
  savable: boolean;
  qemuArguments(bus: Bus): string[];
  /** Undoes what a test left that would keep a module from unloading. Returns the reason if it cannot. */
  release?(side: SideProcess): Promise<string | undefined>;
}

/** QEMU's name for a virtio device on a bus. */
export const virtioDevice = (name: string, bus: Bus): string => `virtio-${name}-${bus === 'pci' ? 'pci' : 'device'}`;
