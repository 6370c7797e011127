import type { Agent } from '../../agent/agent.js';
import { workers } from '../../agent/protocol.js';
import { EnvironmentError } from '../../base/errors.js';
import type { GuestModules } from '../engine/guest-modules.js';

// Lists a machine's files in /dev, /proc, /sys and debugfs.

/** Paths, each with its `st_mode`. */
export type Listing = Map<string, number>;

/** A line of /proc/devices. */
export interface CharacterDriver {
  major: number;
  name: string;
}

/** A machine's nodes, device numbers and kernel threads at one moment. */
export interface Inventory {
  paths: Listing;
  drivers: CharacterDriver[];
  threads: string[];
}

/**
 * Folders that are left out because they change by themselves or are large. Under emulation, listing a folder takes
 * about 5 ms.
 */
const skipped = Object.entries({
  '/proc': '[0-9]* irq sys/net',
  '/dev': 'pts shm cpu',
  '/sys': 'module module/*/sections module/*/notes firmware/memmap',
  '/sys/kernel': 'slab irq tracing mm',
  '/sys/kernel/debug': 'tracing slab gcov sched x86 bdi block printk',
  '/sys/bus': 'cpu memory node clockevents clocksource container event_source workqueue serial-base virtio',
  '/sys/devices': 'system/*/* pci* LNX* virtio-mmio* platform/serial8250 breakpoint software',
  '/sys/devices/virtual': 'mem tty workqueue bdi',
}).flatMap(([folder, names]) => names.split(' ').map((name) => `!${folder}/${name}`));

/** The folders in which a session's modules may create nodes. */
export function everywhere({ modules }: { modules: GuestModules }): string[] {
  return ['/dev', '/proc', '/sys', ...modules.all.map(({ name }) => `/sys/module/${name}`)];
}

/**
 * Lists paths and everything below them, without following links. A mode has only the file type, unless `exact` is set.
 */
export async function list(agent: Agent, paths: string[], { exact = false } = {}): Promise<Listing> {
  const { ret, data } = await agent.call(workers.admin, { op: 'list', ints: [exact], data: [...paths, ...skipped] });
  if (ret !== 1n) throw new EnvironmentError('/dev, /proc and /sys hold too many files to list');
  const entries = data.toString().matchAll(/(\d+) ([^\0]*)\0/g);
  return new Map([...entries].map(([, mode = '', path = '']) => [path, Number.parseInt(mode, 8)]));
}

/** The paths that are new in a listing, except those inside a new folder. */
export function outermostNew(before: Listing, after: Listing): string[] {
  const isNew = (path: string): boolean => after.has(path) && !before.has(path);
  return [...after.keys()].filter((path) => isNew(path) && !isNew(path.slice(0, path.lastIndexOf('/')))).sort();
}

/** The character drivers in /proc/devices. */
export async function characterDrivers(agent: Agent): Promise<CharacterDriver[]> {
  const [characters = ''] = ((await agent.readText('/proc/devices')) ?? '').split('Block devices:');
  return [...characters.matchAll(/^ *(\d+) (.*)$/gm)].map(([, major, name = '']) => ({ major: Number(major), name }));
}

export function newDrivers(before: CharacterDriver[], after: CharacterDriver[]): CharacterDriver[] {
  return after.filter(({ major, name }) => !before.some((it) => it.major === major && it.name === name));
}
