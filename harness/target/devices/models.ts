import type { DeviceName } from '../../spec/suite/vm.js';
import type { Device, Properties } from './device.js';

/** One of QEMU's devices. */
export interface Model {
  bus: 'pci' | 'usb';
  /** QEMU's `-device`. The place on the bus and the backend are added to it. */
  properties: Properties;
  /** What a driver's table of ids is matched against. */
  modalias: string;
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
  edu: {
    bus: 'pci',
    modalias: 'pci:v00001234d000011E8sv00001AF4sd00001100bc00scFFi00',
    properties: { driver: 'edu' },
    drivers: [],
    savable: false,
  },
  'pci-testdev': {
    bus: 'pci',
    modalias: 'pci:v00001B36d00000005sv00001AF4sd00001100bc00scFFi00',
    properties: { driver: 'pci-testdev' },
    drivers: [],
    savable: false,
  },
  nvme: {
    bus: 'pci',
    modalias: 'pci:v00001B36d00000010sv00001AF4sd00001100bc01sc08i02',
    properties: { driver: 'nvme' },
    backend: 'disk',
    drivers: drivers({ BLK_DEV_NVME: 'nvme' }),
    savable: false,
  },
  e1000e: {
    bus: 'pci',
    modalias: 'pci:v00008086d000010D3sv00008086sd00000000bc02sc00i00',
    properties: { driver: 'e1000e', romfile: '' },
    backend: 'link',
    drivers: drivers({ E1000E: 'e1000e' }),
    savable: true,
  },
  'virtio-net': {
    bus: 'pci',
    modalias: 'virtio:d00000001v00001AF4',
    properties: { driver: 'virtio-net-pci', romfile: '' },
    backend: 'link',
    virtio: true,
    drivers: drivers({ VIRTIO_NET: 'virtio_net' }),
    savable: true,
  },
  'qemu-xhci': {
    bus: 'pci',
    modalias: 'pci:v00001B36d0000000Dsv00001AF4sd00001100bc0Csc03i30',
    properties: { driver: 'qemu-xhci', p2: 8, p3: 8 },
    drivers: drivers({ USB: 'usbcore', USB_XHCI_HCD: 'xhci_hcd', USB_XHCI_PCI: 'xhci_pci' }),
    savable: true,
  },
  'usb-storage': {
    bus: 'usb',
    modalias: 'usb:v46F4p0001d0000dc00dsc00dp00ic08isc06ip50in00',
    properties: { driver: 'usb-storage' },
    backend: 'disk',
    drivers: drivers({ BLK_DEV_SD: 'sd_mod', USB_STORAGE: 'usb_storage' }),
    savable: false,
  },
  'usb-kbd': {
    bus: 'usb',
    modalias: 'usb:v0627p0001d0000dc00dsc00dp00ic03isc01ip01in00',
    properties: { driver: 'usb-kbd' },
    drivers: drivers({ INPUT_EVDEV: 'evdev', HID_GENERIC: 'hid_generic', USB_HID: 'usbhid' }),
    savable: true,
  },
  'usb-serial': {
    bus: 'usb',
    modalias: 'usb:v0403p6001d0400dc00dsc00dp00icFFiscFFipFFin00',
    properties: { driver: 'usb-serial', 'always-plugged': true },
    backend: 'serial',
    drivers: drivers({ USB_SERIAL_FTDI_SIO: 'ftdi_sio' }),
    savable: false,
  },
};
