import { constants, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { shellJoin } from '../../../base/shell-line.js';
import {
  type CharacterDriver,
  characterDrivers,
  everywhere,
  type Listing,
  list,
  newDrivers,
  outermostNew,
} from '../../../run/detectors/listings.js';
import type { SuiteModule } from '../../../run/engine/guest-modules.js';
import type { Session } from '../../../run/engine/session.js';

/** A file or device that a module created. */
export interface ModuleNode {
  path: string;
  type: 'device' | 'file' | 'parameter' | 'port';
  readable: boolean;
  writable: boolean;
  block?: boolean;
  port?: { protocol: string; port: number };
  /** Whether the module's own code answers the system calls, and not a subsystem or a helper of the kernel. */
  own?: boolean;
  /** The shell command that creates the node, if the driver does not create it. */
  mknod?: string;
}

/** The files that the kernel creates for any device or module, and serves with its own code. */
const genericFiles = new RegExp(
  [
    '^/sys/(?!kernel/debug/).*/(uevent|dev|bind|unbind|driver_override|modalias|drivers_probe|drivers_autoprobe|new_id|remove_id)$',
    '^/sys/devices/.*/(power|queues?|mq|integrity|trace|statistics)/',
    '^/sys/devices/virtual/(bdi|workqueue)/',
    '^/sys/kernel/debug/(bdi|block|printk)/',
    '^/sys/module/[^/]+/(?!parameters/)',
  ].join('|'),
);

const device = (path: string): ModuleNode => ({ path, type: 'device', readable: true, writable: true });

function classify(path: string, mode: number): ModuleNode[] {
  const format = mode & constants.S_IFMT;
  if (format === constants.S_IFCHR || format === constants.S_IFBLK)
    return [{ ...device(path), block: format === constants.S_IFBLK }];
  if (format !== constants.S_IFREG || genericFiles.test(path)) return [];
  const type = path.startsWith('/sys/module/') ? 'parameter' : 'file';
  return [{ path, type, readable: (mode & 0o444) !== 0, writable: (mode & 0o222) !== 0 }];
}

function withoutNode({ name }: CharacterDriver): ModuleNode {
  const path = `/tmp/${name.replace(/[^\w-]/g, '_')}`;
  const major = shellJoin(['awk', '-v', `name=${name}`, 'substr($0, 5) == name { print $1; exit }', '/proc/devices']);
  return { ...device(path), mknod: `test -e ${path} || mknod ${path} c $(${major}) 0` };
}

/** `binary` is the module's file, which holds the names of its attributes and of the functions that it calls. */
function isOwn({ path, type, block }: ModuleNode, binary: string): boolean {
  const has = (name: string): boolean => binary.includes(`${name}\0`);
  if (type === 'device') return !block && ['misc_register', 'cdev_init', 'cdev_alloc', '__register_chrdev'].some(has);
  if (type === 'parameter' || path.startsWith('/proc/sys/')) return false;
  if (path.startsWith('/sys/kernel/debug/')) return binary.includes('debugfs_create_file');
  return path.startsWith('/proc/') || has(basename(path));
}

/** The kernel gives every disk, network device and PCI device dozens of attributes, none of which calls the driver by itself. */
const isStandard = ({ path, own }: ModuleNode): boolean =>
  !own && /^\/sys\/(devices\/.*\/(net|block)|bus\/pci\/devices(?!.*\/hwmon\/))\//.test(path);

/** The files of the PCI devices behind root ports, which is where kernrig plugs them in. The usual listing leaves PCI out. */
async function pciFiles({ agent }: Session): Promise<Listing> {
  const devices = [...(await list(agent, ['/sys/bus/pci/devices'])).keys()].filter((path) =>
    /\/0000:(?!00:)/.test(path),
  );
  const folders = devices.map((path) => `${path}/.`);
  const files = devices.length > 0 ? await list(agent, folders, { exact: true }) : [];
  return new Map([...files].map(([path, mode]) => [path.replace('/./', '/'), mode]));
}

/** Records the machine's files, and returns a function that lists those added since and the nodes among them. */
export async function watchNodes(
  session: Session,
  module: SuiteModule,
): Promise<() => Promise<{ nodes: ModuleNode[]; added: Listing }>> {
  const { agent, modules } = session;
  const untouched = modules.symbols.every(({ loads }) => loads.length === 0) ? session.inventory : undefined;
  const paths = untouched?.paths ?? (await list(agent, everywhere(session)));
  const drivers = untouched?.drivers ?? (await characterDrivers(agent));
  const ofPci = await pciFiles(session);
  return async () => {
    const addedToPci = [...(await pciFiles(session))].filter(([path]) => !ofPci.has(path));
    const added = await list(agent, outermostNew(paths, await list(agent, everywhere(session))), { exact: true });
    const hasNode = ({ major }: CharacterDriver): boolean =>
      [...added.keys()].some((path) => path.startsWith(`/sys/dev/char/${major}:`));
    const binary = readFileSync(module.stripped, 'latin1');
    const nodes = [
      ...[...added, ...addedToPci].flatMap(([path, mode]) => classify(path, mode)),
      ...newDrivers(drivers, await characterDrivers(agent))
        .filter((driver) => !hasNode(driver))
        .map(withoutNode),
    ]
      .map((node) => ({ ...node, own: isOwn(node, binary) }))
      .filter((node) => !isStandard(node))
      .sort((a, b) => a.path.localeCompare(b.path, 'en', { numeric: true }));
    return { nodes, added };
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
