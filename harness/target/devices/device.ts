import type { SideProcess } from '../../agent/side-process.js';
import type { Architecture } from '../../base/architecture.js';
import type { Bus } from '../../build/kernel/kernel.js';
import type { KernelNeeds } from '../../build/kernel/needs.js';
import type { RawArguments } from '../../spec/suite/vm.js';

/** The properties of one of QEMU's devices. `driver` is QEMU's word for the type. */
export type Properties = { driver: string } & Record<string, string | number | boolean>;

/** A device that is plugged into a running machine. */
export interface Plug {
  /** The device's id in QEMU. */
  id: string;
  properties: Properties;
  /** The PCI slot of the device or of its USB controller, counted from 0. */
  slot: number;
  /** Counted from 1. Undefined for a PCI device. */
  usbPort?: number;
  /** Set if the device's own driver is on the virtio bus, behind the PCI function. */
  virtio?: boolean;
  isDisk: boolean;
}

/** The device number of a slot on the root bus, in hexadecimal. QEMU gives the lower numbers to other devices. */
export const slotAddress = (slot: number): string => (0x10 + slot).toString(16);

/** The read-only files of a userland: the host's own, or an EROFS image. */
export type UserlandFiles = 'host' | { id: string; file: string };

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
  /** Whether the device needs a machine with PCI. */
  onPci?: boolean;
  /** Present if the device is plugged in after the restore. `qemuArguments` then gives only its backend. */
  plug?: Plug;
  /** Present if the device stands for a suite's own arguments, which QEMU may refuse. */
  raw?: RawArguments;
  /** Present if the device holds the files of a userland. */
  userland?: UserlandFiles;
  qemuArguments(bus: Bus, arch?: Architecture): string[];
  /** Undoes what a test left that would keep a module from unloading. Returns the reason if it cannot. */
  release?(side: SideProcess): Promise<string | undefined>;
}

/** QEMU's name for a virtio device on a bus. */
export const virtioDevice = (name: string, bus: Bus): string => `virtio-${name}-${bus === 'pci' ? 'pci' : 'device'}`;

/** Escapes text for a list of QEMU's options, in which a single comma would start the next option. */
export const qemuValue = (text: string): string => text.replaceAll(',', ',,');
