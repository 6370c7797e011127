import type { DeviceName } from '../../spec/suite/vm.js';
import type { Device, Properties } from './device.js';

/** One of QEMU's devices. */
export interface Model {
  bus: 'pci' | 'usb';
  /** QEMU's `-device`. The place on the bus and the backend are added to it. */
  properties: Properties;
  /** What the device is connected to on the host's side. */
  backend?: 'disk' | 'link' | 'serial';
  /** Set if the device's own driver is on the virtio bus, behind the PCI function. */
  virtio?: boolean;
  /** The kernel's drivers. Their options, and PCI, are what the device needs of the kernel. */
  drivers: Device['drivers'];
  /**
   * Whether QEMU saves all of the device's state. `qemu-system-x86_64 -machine none -dump-vmstate FILE` leaves out a
   * device whose state is silently lost, and lists no fields for one that blocks a save. No disk's content is saved.
   */
  savable: boolean;
}

const drivers = (modules: Record<string, string>): Device['drivers'] =>
  Object.entries(modules).map(([option, module]) => ({ option, module }));

/** The devices of `vm.devices`. An empty `romfile` spares a network card its boot ROM, which is a package of its own. */
export const models: Record<DeviceName, Model> = {
  edu: { bus: 'pci', properties: { driver: 'edu' }, drivers: [], savable: false },
  'pci-testdev': { bus: 'pci', properties: { driver: 'pci-testdev' }, drivers: [], savable: false },
  nvme: {
    bus: 'pci',
    properties: { driver: 'nvme' },
    backend: 'disk',
    drivers: drivers({ BLK_DEV_NVME: 'nvme' }),
    savable: false,
  },
  e1000e: {
    bus: 'pci',
    properties: { driver: 'e1000e', romfile: '' },
    backend: 'link',
    drivers: drivers({ E1000E: 'e1000e' }),
    savable: true,
  },
  'virtio-net': {
    bus: 'pci',
    properties: { driver: 'virtio-net-pci', romfile: '' },
    backend: 'link',
    virtio: true,
    drivers: drivers({ VIRTIO_NET: 'virtio_net' }),
    savable: true,
  },
  'qemu-xhci': {
    bus: 'pci',
    properties: { driver: 'qemu-xhci', p2: 8, p3: 8 },
    drivers: drivers({ USB: 'usbcore', USB_XHCI_HCD: 'xhci_hcd', USB_XHCI_PCI: 'xhci_pci' }),
    savable: true,
  },
  'usb-storage': {
    bus: 'usb',
    properties: { driver: 'usb-storage' },
    backend: 'disk',
    drivers: drivers({ BLK_DEV_SD: 'sd_mod', USB_STORAGE: 'usb_storage' }),
    savable: false,
  },
  'usb-kbd': {
    bus: 'usb',
    properties: { driver: 'usb-kbd' },
    drivers: drivers({ INPUT_EVDEV: 'evdev', HID_GENERIC: 'hid_generic', USB_HID: 'usbhid' }),
    savable: true,
  },
  'usb-serial': {
    bus: 'usb',
    properties: { driver: 'usb-serial', 'always-plugged': true },
    backend: 'serial',
    drivers: drivers({ USB_SERIAL_FTDI_SIO: 'ftdi_sio' }),
    savable: false,
  },
};
