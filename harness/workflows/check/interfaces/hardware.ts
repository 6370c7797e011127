import type { SuiteModule } from '../../../run/engine/guest-modules.js';
import { boardSchema } from '../../../spec/suite/board.js';
import { aliasesOf, drives } from '../../../target/devices/aliases.js';
import { models } from '../../../target/devices/models.js';
import type { Hardware } from '../suite-text.js';
import { type Interfaces, scratchDisk } from './interfaces.js';

/** The hardware that would let a module's drivers bind and its file systems mount. Undefined if there is none to add. */
export function hardwareFor(module: SuiteModule, { drivers, fileSystems }: Interfaces): Hardware | undefined {
  const namesOn = (bus: string): string[] => {
    const idle = drivers.filter((it) => it.bus === bus && it.devices.length === 0);
    // A driver with a table of ids no longer matches its own name.
    const ids = aliasesOf(module).flatMap((alias) => (alias.startsWith(`${bus}:`) ? alias.slice(bus.length + 1) : []));
    const names = idle.map(({ name }, index) => (ids.includes(name) ? name : (ids[index] ?? name)));
    return [...new Set(names)].filter((name) => boardSchema.safeParse({ [bus]: name }).success).slice(0, 8);
  };
  const matching = Object.entries(models).filter(([, { modalias }]) => drives(module, modalias));
  const devices = matching.slice(0, 1).map(([name]) => ({ name, driver: false }));
  const disk = fileSystems.some(({ source }) => source === scratchDisk) ? '8M' : undefined;
  const hardware = mergeHardware([
    { board: { platform: namesOn('platform'), i2c: namesOn('i2c') }, vm: { devices, disk } },
  ]);
  return (hardware.board ?? hardware.vm) && hardware;
}

/** A driver that expects data from its board or firmware may rightly crash on a device that is only a name. */
export const needsBoardData = (source: string): boolean =>
  /\b(platform_data|dev_get_platdata|\w*match_data|\w*_match_(id|device|node)|of_node|platform_get_(resource|device_id))\b/.test(
    source,
  );

/** The hardware of one machine that serves several modules. */
export function mergeHardware(all: Hardware[]): Hardware {
  const each = <Item>(pick: (hardware: Hardware) => Item[] | undefined): Item[] | undefined => {
    const items = new Map(all.flatMap((it) => pick(it) ?? []).map((item) => [JSON.stringify(item), item]));
    return items.size > 0 ? [...items.values()] : undefined;
  };
  const [platform, i2c] = [each(({ board }) => board?.platform), each(({ board }) => board?.i2c)];
  const [devices, disk] = [each(({ vm }) => vm?.devices), all.find(({ vm }) => vm?.disk)?.vm?.disk];
  return { board: (platform ?? i2c) && { platform, i2c }, vm: devices || disk ? { devices, disk } : undefined };
}
