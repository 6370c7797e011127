import { statSync } from 'node:fs';
import * as z from 'zod';
import { displayPath } from '../../base/display-path.js';
import { InvalidValue } from '../../base/errors.js';
import { forms, oneOrMore, scalar } from '../yaml/schema.js';
import { boolean, choice, hostPath, integer, memory, parseSize } from '../yaml/values.js';
import { rawArguments } from './qemu-arguments.js';

export const maxCpus = 64;
/** Each PCI device has a root port, and the I/O space of a PC has room for this many. */
export const maxDevices = 8;
/** QEMU's microvm has eight places for virtio devices, and kernrig needs some itself. */
const maxDisks = 6;
const sector = 512;

/** QEMU's names for the devices that target/devices/models.ts describes. */
const deviceNames = [
  ...(['edu', 'pci-testdev', 'nvme', 'e1000e', 'virtio-net'] as const),
  ...(['qemu-xhci', 'usb-storage', 'usb-kbd', 'usb-serial'] as const),
] as const;
export type DeviceName = (typeof deviceNames)[number];

const deviceName = choice([...deviceNames, 'xhci', 'virtio-net-pci']).transform(
  (name): DeviceName => (name === 'xhci' ? 'qemu-xhci' : name === 'virtio-net-pci' ? 'virtio-net' : name),
);

/** A scratch disk: `size` zero bytes, or the contents of an image. */
export type DiskSpec = { size: number; image?: undefined } | { image: string };

export interface DeviceSpec {
  name: DeviceName;
  /** Whether the kernel's driver may take the device. */
  driver: boolean;
  disk?: DiskSpec;
}

/** Arguments for QEMU, and the folder to which the paths in them are relative. */
export interface RawArguments {
  words: string[];
  folder: string;
}

/** The machine that a suite asks for. */
export interface VmSpec {
  cpus: number;
  memory?: number;
  disk?: DiskSpec[];
  devices?: DeviceSpec[];
  qemu?: RawArguments;
}

/** The user's files that the machine is made from. */
export function imagesOf({ disk = [], devices = [] }: VmSpec): string[] {
  return [...disk, ...devices.map((device) => device.disk)].flatMap((it) => it?.image ?? []);
}

function diskSchema(folder: string): z.ZodType<DiskSpec> {
  return scalar((text): DiskSpec => {
    if (/^\d+(\.\d+)? ?[a-z]*$/i.test(text)) {
      const size = Math.ceil(parseSize(text) / sector) * sector;
      if (size < 2 ** 16 || size > 2 ** 40) throw new InvalidValue(`must be from 64K to 1T, not ${text}`);
      return { size };
    }
    const { data: image, error } = hostPath(folder, 'file').safeParse(text);
    if (image === undefined)
      throw new InvalidValue(`must be a size such as 64M, or an image; it ${error?.issues[0]?.message}`);
    const { size } = statSync(image);
    if (size === 0 || size % sector !== 0)
      throw new InvalidValue(
        `names ${displayPath(image)}, whose ${size} bytes are no whole number of ${sector}-byte sectors`,
      );
    return { image };
  });
}

function deviceSchema(folder: string): z.ZodType<DeviceSpec> {
  return forms<DeviceSpec>({
    string: deviceName.transform((name) => ({ name, driver: true })),
    object: z
      .strictObject({ name: deviceName, driver: boolean.default(true), disk: diskSchema(folder).optional() })
      .refine(({ name, disk }) => !disk || name === 'nvme' || name === 'usb-storage', {
        path: ['disk'],
        message: 'is only for nvme and usb-storage',
      }),
  });
}

const atMost = <T>(most: number, item: z.ZodType<T>): z.ZodType<T[]> =>
  oneOrMore(item).refine((items) => items.length <= most, `can list at most ${most}`);

/** The schema of `vm` for a suite in `folder`. */
export function vmSchema(folder: string): z.ZodType<VmSpec> {
  return z
    .strictObject({
      cpus: integer(1, maxCpus).default(2),
      memory: memory.optional(),
      disk: atMost(maxDisks, diskSchema(folder)).optional(),
      devices: atMost(maxDevices, deviceSchema(folder)).optional(),
      qemu: rawArguments.transform((words) => ({ words, folder })).optional(),
    })
    .default({ cpus: 2 });
}
