import { digest } from '../../base/digest.js';
import { deviceTypesIn, optionsIn } from '../../spec/suite/qemu-arguments.js';
import type { DeviceSpec, RawArguments, VmSpec } from '../../spec/suite/vm.js';
import type { Device, Plug } from './device.js';
import { contentId, driveArguments, scratchDisks, unmounter } from './disk.js';
import { models } from './models.js';

const defaultDisk = { size: 64 * 2 ** 20 };

/** QEMU's arguments for a device's backend, and the properties that connect the device to it. */
function backendOf({ name, disk = defaultDisk }: DeviceSpec, id: string, index: number): [string[], object] {
  const backend = `${id}-backend`;
  switch (models[name].backend) {
    case 'disk':
      return [driveArguments(disk, backend), { drive: backend, serial: id }];
    case 'link':
      // All cards share a hub. Its unconnected port takes every frame, without which a lone card's queue would stall.
      return [
        [backend, `${id}-sink`].flatMap((port) => ['-netdev', `hubport,id=${port},hubid=0`]),
        { netdev: backend, mac: `52:54:00:00:00:0${index + 1}` },
      ];
    case 'serial':
      return [['-chardev', `null,id=${backend}`], { chardev: backend }];
    default:
      return [[], {}];
  }
}

function pluggedDevice(spec: DeviceSpec, index: number, place: Pick<Plug, 'slot' | 'usbPort'>): Device {
  const { name, driver, disk } = spec;
  const { properties, backend, virtio, savable, ...model } = models[name];
  const id = `kernrig${index}`;
  const [backendArguments, connection] = backendOf(spec, id, index);
  const drivers = driver ? model.drivers : [];
  return {
    id: digest(name, driver, place, index, disk ? contentId(disk) : ''),
    name,
    needs: { inferred: ['PCI', ...drivers.map(({ option }) => option)] },
    drivers,
    savable,
    onPci: true,
    plug: { ...place, id, properties: { ...properties, ...connection }, virtio, isDisk: backend === 'disk' },
    qemuArguments: () => backendArguments,
  };
}

/** The PCI devices come first. The USB devices share the first controller, which is added if the suite names none. */
function pluggedDevices(specs: DeviceSpec[]): Device[] {
  const on = (bus: string): DeviceSpec[] => specs.filter(({ name }) => models[name].bus === bus);
  const [pci, usb] = [on('pci'), on('usb')];
  const isController = ({ name }: DeviceSpec): boolean => name === 'qemu-xhci';
  if (usb.length > 0 && !pci.some(isController)) pci.push({ name: 'qemu-xhci', driver: true });
  const slot = pci.findIndex(isController);
  return [
    ...pci.map((spec, index) => pluggedDevice(spec, index, { slot: index })),
    ...usb.map((spec, index) => pluggedDevice(spec, pci.length + index, { slot, usbPort: index + 1 })),
  ];
}

function rawDevice(raw: RawArguments): Device {
  // The types whose names end in "-device" are virtio's, for a machine without PCI.
  const onPci = deviceTypesIn(raw.words).some((type) => !type.endsWith('-device'));
  // Without -snapshot, a test would write to the user's image, and the next test would see that.
  const hasImage = optionsIn(raw.words).some(({ name }) => /^-(drive|hd[a-d]|fd[ab]|sd|pflash|mtdblock)$/.test(name));
  return {
    id: digest(raw),
    name: '"vm.qemu"',
    needs: { inferred: onPci ? ['PCI'] : [] },
    drivers: [],
    savable: false,
    onPci,
    raw,
    qemuArguments: () => [...(hasImage ? ['-snapshot'] : []), ...raw.words],
  };
}

/** The devices that a suite's `vm` asks for. */
export function devicesOf({ disk = [], devices = [], qemu }: VmSpec): Device[] {
  const all = [...(disk.length > 0 ? [scratchDisks(disk)] : []), ...pluggedDevices(devices)];
  if (qemu?.words.length) all.push(rawDevice(qemu));
  // One device unmounts all disks, because their mounts may be nested.
  const [first] = all;
  if (first && (disk.length > 0 || all.some(({ plug }) => plug?.isDisk))) first.release = unmounter(disk.length);
  return all;
}
