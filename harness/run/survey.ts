import type { Agent } from '../agent/agent.js';
import { lanes } from '../agent/protocol.js';
import { EnvironmentError } from '../errors.js';

// What a machine has in /dev, /proc, /sys and debugfs.

/** Paths, each with its `st_mode`. */
export type Listing = Map<string, number>;

/** A line of /proc/devices. */
export interface CharacterDriver {
  major: number;
  name: string;
}

/** Folders that are large, that change by themselves, or that the kernel fills on a module's behalf and keeps. */
const skipped = [
  '/proc/[0-9]*',
  '/proc/irq',
  '/dev/pts',
  '/dev/shm',
  '/sys/kernel/slab',
  '/sys/kernel/irq',
  '/sys/kernel/tracing',
  '/sys/kernel/debug/tracing',
  '/sys/kernel/debug/slab',
  '/sys/kernel/debug/gcov',
  '/sys/devices/system/memory',
  '/sys/module/*/sections',
  '/sys/module/*/notes',
];

/** Some paths and all below them. Unless the modes are `exact`, they tell only the type. Links are not followed. */
export async function list(agent: Agent, paths = ['/dev', '/proc', '/sys'], { exact = false } = {}): Promise<Listing> {
  const words = [...paths, ...skipped.map((pattern) => `!${pattern}`)];
  const { ret, data } = await agent.call(lanes.admin, { op: 'list', ints: [exact], data: words });
  if (ret !== 1n) throw new EnvironmentError('/dev, /proc and /sys hold too many files to list');
  const entries = data.toString().matchAll(/(\d+) ([^\0]*)\0/g);
  return new Map([...entries].map(([, mode = '', path = '']) => [path, Number.parseInt(mode, 8)]));
}

/** The paths that are new in a listing, less those inside a new folder. */
export function outermostNew(before: Listing, after: Listing): string[] {
  const isNew = (path: string): boolean => after.has(path) && !before.has(path);
  return [...after.keys()].filter((path) => isNew(path) && !isNew(path.slice(0, path.lastIndexOf('/')))).sort();
}

/** The major numbers that are taken. */
export async function characterDrivers(agent: Agent): Promise<CharacterDriver[]> {
  const [characters = ''] = ((await agent.readText('/proc/devices')) ?? '').split('Block devices:');
  return [...characters.matchAll(/^ *(\d+) (.*)$/gm)].map(([, major, name = '']) => ({ major: Number(major), name }));
}

/** The drivers that are new in a list. */
export function newDrivers(before: CharacterDriver[], after: CharacterDriver[]): CharacterDriver[] {
  return after.filter(({ major, name }) => !before.some((it) => it.major === major && it.name === name));
}
