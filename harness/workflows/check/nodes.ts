import { constants } from 'node:fs';
import { shellJoin } from '../../base/shell-line.js';
import {
  type CharacterDriver,
  characterDrivers,
  everywhere,
  list,
  newDrivers,
  outermostNew,
} from '../../run/detectors/listings.js';
import type { Session } from '../../run/engine/session.js';

/** A file or device that a module created. */
export interface ModuleNode {
  path: string;
  type: 'device' | 'file' | 'parameter';
  readable: boolean;
  writable: boolean;
  /** The shell command that creates the node, if the driver does not create it. */
  mknod?: string;
}

/** Whether a path is in sysfs, where the kernel does the copying and the seeking for the module. */
export function isAttribute(path: string): boolean {
  return /^\/sys\/(?!kernel\/debug\/)/.test(path);
}

/** The files that the kernel creates for any device or module, and serves with its own code. */
const genericFiles = new RegExp(
  [
    '^/sys/(?!kernel/debug/).*/(uevent|dev|bind|unbind|driver_override|modalias|drivers_probe|drivers_autoprobe)$',
    '^/sys/devices/.*/(power|queues?|mq|integrity|trace|statistics)/',
    '^/sys/devices/virtual/(bdi|workqueue)/',
    '^/sys/kernel/debug/(bdi|block|printk)/',
    '^/sys/module/[^/]+/(?!parameters/)',
  ].join('|'),
);

const device = (path: string): ModuleNode => ({ path, type: 'device', readable: true, writable: true });

function classify(path: string, mode: number): ModuleNode[] {
  const format = mode & constants.S_IFMT;
  if (format === constants.S_IFCHR || format === constants.S_IFBLK) return [device(path)];
  if (format !== constants.S_IFREG || genericFiles.test(path)) return [];
  const type = path.startsWith('/sys/module/') ? 'parameter' : 'file';
  return [{ path, type, readable: (mode & 0o444) !== 0, writable: (mode & 0o222) !== 0 }];
}

function withoutNode({ name }: CharacterDriver): ModuleNode {
  const path = `/tmp/${name.replace(/[^\w-]/g, '_')}`;
  const major = shellJoin(['awk', '-v', `name=${name}`, 'substr($0, 5) == name { print $1; exit }', '/proc/devices']);
  return { ...device(path), mknod: `test -e ${path} || mknod ${path} c $(${major}) 0` };
}

/** Records the machine's nodes, and returns a function that lists the nodes added since. */
export async function watchNodes(session: Session): Promise<() => Promise<ModuleNode[]>> {
  const { agent, modules } = session;
  const untouched = modules.symbols.every(({ loads }) => loads.length === 0) ? session.inventory : undefined;
  const paths = untouched?.paths ?? (await list(agent, everywhere(session)));
  const drivers = untouched?.drivers ?? (await characterDrivers(agent));
  return async () => {
    const added = await list(agent, outermostNew(paths, await list(agent, everywhere(session))), { exact: true });
    const hasNode = ({ major }: CharacterDriver): boolean =>
      [...added.keys()].some((path) => path.startsWith(`/sys/dev/char/${major}:`));
    return [
      ...[...added].flatMap(([path, mode]) => classify(path, mode)),
      ...newDrivers(drivers, await characterDrivers(agent))
        .filter((driver) => !hasNode(driver))
        .map(withoutNode),
    ].sort((a, b) => a.path.localeCompare(b.path, 'en', { numeric: true }));
  };
}

/** A driver's numbered nodes, such as ram0 to ram15, mostly run the same code. The first two get every probe. */
export function representativeNodes(nodes: readonly ModuleNode[]): ModuleNode[] {
  const seen = new Map<string, number>();
  return nodes.filter(({ path }) => {
    const shape = path.replace(/\d+/g, '#');
    seen.set(shape, (seen.get(shape) ?? 0) + 1);
    return (seen.get(shape) ?? 0) <= 2;
  });
}
