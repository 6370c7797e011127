import type { SideProcess } from '../../agent/side-process.js';
import type { Bus } from '../../build/kernel/kernel.js';
import type { KernelNeeds } from '../../build/kernel/needs.js';

/** A piece of hardware that a suite asks for. */
export interface Device {
  /** Devices with the same id are alike, content included. */
  id: string;
  /** Names the device in a message: "needs QEMU for its disk". */
  name: string;
  /** What the device needs of the kernel, such as its bus and its driver. */
  needs: KernelNeeds;
  /** The options without which a test is skipped. Each has its driver's module, which is loaded if the option is `m`. */
  drivers: { option: string; module?: string }[];
  /** Whether a snapshot holds all of the device's state after the guest has used it. */
  savable: boolean;
  qemuArguments(bus: Bus): string[];
  /** Undoes what a test left that would keep a module from unloading. Returns the reason if it cannot. */
  release?(side: SideProcess): Promise<string | undefined>;
}

/** QEMU's name for a virtio device on a bus. */
export const virtioDevice = (name: string, bus: Bus): string => `virtio-${name}-${bus === 'pci' ? 'pci' : 'device'}`;
