import type { BuiltModule } from '../../build/modules/modules.js';
import type { Machine } from '../target.js';
import { drives } from './aliases.js';
import { type Device, type Plug, slotAddress } from './device.js';
import { type BusDevice, folderOf, Sysfs, until } from './sysfs.js';

type Module = Pick<BuiltModule, 'name' | 'stripped'>;

/**
 * Plugs a suite's `vm.devices` into a machine, and gives each to the kernel's driver unless a module of the suite drives
 * it. That is done one device at a time, so the names of the nodes and interfaces follow the order in the suite.
 */
export class GuestDevices {
  readonly #sysfs: Sysfs;
  /** The PCI function in each slot that `plugIn` has filled. */
  readonly #functions = new Map<number, BusDevice>();

  /** `doing` names the current work, for the log and for the message of a timeout. */
  constructor(
    private readonly machine: Machine,
    private readonly devices: readonly Device[],
    private readonly modules: readonly Module[],
    private readonly doing: (what: string) => void,
  ) {
    this.#sysfs = new Sysfs(machine.agent);
  }

  /** Plugs in the PCI devices, and keeps all drivers off them. Call this before the kernel's modules are loaded. */
  async plugIn(): Promise<void> {
    const sysfs = this.#sysfs;
    for (const { name, plug } of this.devices) {
      if (!plug || plug.usbPort || !this.machine.can.plug || this.machine.can.plug.has(plug)) continue;
      this.doing(`plug in the ${name}`);
      const inSlot: BusDevice = { bus: 'pci', name: `0000:00:${slotAddress(plug.slot)}.0` };
      // The slot holds a root port, or the device itself if the kernel has no hotplug.
      const bus = await sysfs.read(`${folderOf(inSlot)}/secondary_bus_number`);
      const device = bus ? { ...inSlot, name: `0000:${Number(bus).toString(16).padStart(2, '0')}:00.0` } : inSlot;
      await sysfs.withoutProbing('pci', async () => {
        await this.machine.can.plug?.add(plug);
        // A rescan takes the lock that the kernel holds until it has given a new device its resources.
        await until(() => sysfs.write(`${folderOf(device)}/rescan`, '1'));
      });
      await sysfs.write(`${folderOf(device)}/driver_override`, 'none');
      // The first driver would otherwise enable the port for good, and the port's interrupt would look like its leak.
      if (bus) await sysfs.write(`${folderOf(inSlot)}/enable`, '1');
      this.#functions.set(plug.slot, device);
    }
  }

  /** Binds the kernel's drivers, plugs in the USB devices and waits for the disks. Returns the reason if it cannot. */
  async bind(): Promise<string | undefined> {
    for (const device of this.devices) {
      const { name, plug } = device;
      const pci = plug && this.#functions.get(plug.slot);
      if (!pci) continue;
      this.doing(`wait for the ${name}`);
      const found = await (plug.usbPort ? this.#plugUsb(plug, pci) : this.#release(plug, pci));
      const failed = found && (await this.#giveToKernel(device, found));
      if (failed) return failed;
    }
    return undefined;
  }

  /** Lets drivers take a PCI function. Returns what the device's own driver binds to. */
  async #release({ virtio }: Plug, pci: BusDevice): Promise<BusDevice> {
    const sysfs = this.#sysfs;
    await sysfs.write(`${folderOf(pci)}/driver_override`, '\n');
    if (!virtio || this.#ownerOf((await sysfs.describe(pci)).modalias)) return pci;
    await sysfs.withoutProbing('virtio', () => sysfs.probe(pci));
    const [name] = await sysfs.children(pci, /^virtio\d+$/);
    return name ? { bus: 'virtio', name } : pci;
  }

  /** Returns the USB device's interface, or undefined if the controller is left to a module of the suite. */
  async #plugUsb(plug: Plug, controller: BusDevice): Promise<BusDevice | undefined> {
    const sysfs = this.#sysfs;
    const hubs = await sysfs.children(controller, /^usb\d+$/);
    if (hubs.length === 0) return void (await this.machine.can.plug?.add(plug));
    // A port belongs to two root hubs, and the device's speed decides between them.
    const names = hubs.map((hub) => `${hub.slice('usb'.length)}-${plug.usbPort}`);
    return sysfs.withoutProbing('usb', async () => {
      await this.machine.can.plug?.add(plug);
      // The probe of a USB device chooses its configuration, which adds its interfaces.
      return until<BusDevice>(async () => {
        for (const name of names)
          if (await sysfs.probe({ bus: 'usb', name })) return { bus: 'usb', name: `${name}:1.0` };
        return undefined;
      });
    });
  }

  #ownerOf(modalias: string | undefined): Module | undefined {
    return modalias === undefined ? undefined : this.modules.find((module) => drives(module, modalias));
  }

  async #giveToKernel({ name, drivers, plug }: Device, device: BusDevice): Promise<string | undefined> {
    const sysfs = this.#sysfs;
    const { driver, modalias } = await sysfs.describe(device);
    const owner = this.#ownerOf(modalias);
    if (owner || drivers.length === 0) {
      this.doing(`leave the ${name} to ${owner?.name ?? 'the suite'}`);
      // A built-in driver has the device already if that was there at boot, or if the kernel probes whatever is plugged.
      const isFree = !driver || (await sysfs.write(`${folderOf(device)}/driver/unbind`, device.name));
      return isFree ? undefined : `cannot take the ${name} from the kernel's driver ${driver}`;
    }
    await sysfs.probe(device);
    // A module of the suite that replaces one of the kernel's drivers is not loaded yet, so there is nothing to wait for.
    if (drivers.some(({ module }) => this.modules.some((it) => it.name === module))) return undefined;
    if (!(await sysfs.describe(device)).driver) return `the kernel's driver did not take the ${name}; read the log`;
    if (plug?.isDisk) {
      await until(async () => {
        const [disk] = await sysfs.children(device, /^(sd[a-z]+|nvme\d+n\d+)$/, { deep: true });
        return disk !== undefined && (await sysfs.opens(disk));
      });
    }
    return undefined;
  }
}
