import { constants } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../../agent/agent.js';
import { listings, workers } from '../../agent/protocol.js';
import { currentFolder, input, syscall } from '../../agent/syscall.js';

/** A device as the guest's kernel knows it, such as `0000:01:00.0` on `pci`. */
export interface BusDevice {
  bus: 'pci' | 'usb' | 'virtio';
  name: string;
}

export const folderOf = ({ bus, name }: BusDevice): string => `/sys/bus/${bus}/devices/${name}`;

/** Repeats `look` until it finds something. The caller's time limit ends the wait. */
export async function until<T>(look: () => Promise<T | undefined | false>): Promise<T> {
  for (;;) {
    const found = await look();
    if (found) return found;
    await sleep(50, undefined, { ref: false });
  }
}

/** The few things that kernrig does with a guest's driver model. */
export class Sysfs {
  constructor(private readonly agent: Agent) {}

  /** Returns whether the kernel took the text. */
  async write(path: string, text: string): Promise<boolean> {
    return (await this.agent.writeSetting(path, text)) === 0;
  }

  async read(path: string): Promise<string | undefined> {
    return (await this.agent.readText(path))?.trim();
  }

  /** The driver that a device is bound to, and the text that modules' aliases are matched against. */
  async describe(device: BusDevice): Promise<{ driver?: string; modalias?: string }> {
    const uevent = (await this.read(`${folderOf(device)}/uevent`)) ?? '';
    return { driver: /^DRIVER=(.*)/m.exec(uevent)?.[1], modalias: /^MODALIAS=(.*)/m.exec(uevent)?.[1] };
  }

  /** Offers a device to the loaded drivers, and waits for the probe. Returns false if there is no such device. */
  probe({ bus, name }: BusDevice): Promise<boolean> {
    return this.write(`/sys/bus/${bus}/drivers_probe`, name);
  }

  /** Runs `work` while a bus offers its new devices to no driver. */
  async withoutProbing<T>(bus: BusDevice['bus'], work: () => Promise<T>): Promise<T> {
    await this.write(`/sys/bus/${bus}/drivers_autoprobe`, '0');
    const result = await work();
    await this.write(`/sys/bus/${bus}/drivers_autoprobe`, '1');
    return result;
  }

  /** The matching names in a device's folder, or with `deep` at any depth below it. */
  async children(device: BusDevice, pattern: RegExp, { deep = false } = {}): Promise<string[]> {
    const top = `${folderOf(device)}/.`;
    const paths = deep ? [top] : [top, `!${top}/*/*`];
    const { data } = await this.agent.call(workers.admin, { op: 'list', ints: [listings.types], data: paths });
    return `${data}`
      .split('\0')
      .map((entry) => basename(entry))
      .filter((name) => pattern.test(name));
  }

  /** A disk's node appears before it can be opened. An exclusive open also waits for the scan of its partitions. */
  async opens(disk: string): Promise<boolean> {
    const flags = constants.O_RDONLY | constants.O_EXCL;
    const open = syscall({ x86_64: 257, arm64: 56 }, [currentFolder, input(`/dev/${disk}`), flags]);
    const { ret, errno } = await this.agent.call(workers.admin, open);
    if (errno === 0) await this.agent.call(workers.admin, syscall({ x86_64: 3, arm64: 57 }, [ret]));
    return errno === 0;
  }
}
