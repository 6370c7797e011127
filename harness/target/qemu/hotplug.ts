import type { Kernel } from '../../build/kernel/kernel.js';
import { maxDevices } from '../../spec/suite/vm.js';
import { type Plug, type Properties, slotAddress } from '../devices/device.js';
import type { Hotplug } from '../target.js';
import type { Qmp } from './qmp.js';

// A snapshot has empty PCI Express root ports, and each machine gets its devices after the restore. So a device that
// QEMU cannot save needs no boot, and suites with different devices share a snapshot.

/** The state of a machine's slots when its QEMU starts. */
export interface Slots {
  /** Whether the slots hold root ports, into which PCI devices can be plugged. */
  rootPorts?: boolean;
  /** The devices that are plugged in from the start. */
  plugged?: Plug[];
}

/** Whether a kernel notices a PCI device that is plugged into its running machine. */
export const hasHotplug = ({ toolchain, config }: Kernel): boolean =>
  toolchain.arch.qemu.acpiHotplug && config.get('HOTPLUG_PCI_ACPI') === 'y';

const portId = (slot: number): string => `kernrig-port${slot}`;

function propertiesOf({ id, properties, slot, usbPort }: Plug, { rootPorts }: Slots): Properties {
  // A PCI device's id ends in the number of its slot.
  if (usbPort) return { ...properties, id, bus: `kernrig${slot}.0`, port: `${usbPort}` };
  return { ...properties, id, ...(rootPorts ? { bus: portId(slot) } : { addr: slotAddress(slot) }) };
}

/** QEMU's arguments for the root ports, and for the devices that the machine has from its start. */
export function hotplugArguments(slots: Slots): string[] {
  const ports = Array.from(
    { length: slots.rootPorts ? maxDevices : 0 },
    (_, slot) => `pcie-root-port,id=${portId(slot)},chassis=${slot + 1},addr=${slotAddress(slot)}`,
  );
  const devices = (slots.plugged ?? []).map((plug) =>
    Object.entries(propertiesOf(plug, slots))
      .map(([key, value]) => `${key}=${value}`)
      .join(','),
  );
  return [...ports, ...devices].flatMap((device) => ['-device', device]);
}

export function hotplugOf(qmp: Qmp, slots: Slots): Hotplug {
  const added = new Set<string>();
  return {
    has: ({ id }) => added.has(id),
    async add(plug: Plug): Promise<void> {
      added.add(plug.id);
      if (!slots.plugged?.some(({ id }) => id === plug.id)) await qmp.execute('device_add', propertiesOf(plug, slots));
    },
  };
}
