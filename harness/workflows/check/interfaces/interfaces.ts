import type { Agent } from '../../../agent/agent.js';
import type { Listing } from '../../../run/detectors/listings.js';
import type { SuiteModule } from '../../../run/engine/guest-modules.js';
import type { Session } from '../../../run/engine/session.js';
import { aliasesOf } from '../../../target/devices/aliases.js';
import { listeningPorts, type NetlinkFamily, netlinkFamilies } from './network.js';
import { type ModuleNode, watchNodes } from './nodes.js';

export interface Driver {
  bus: string;
  name: string;
  /** The devices that are bound to it. */
  devices: string[];
}

/** The ways into a module, as its load added them to the machine. */
export interface Interfaces {
  nodes: ModuleNode[];
  /** The devices that the kernel's watchdog core serves. They are not among the `nodes`. */
  watchdogs: string[];
  drivers: Driver[];
  /** `source` is what to mount: the guest's disk, if the type needs one. */
  fileSystems: { type: string; source: string }[];
  /** Network devices. One with a `kind` has to be made first. */
  links: { name: string; kind?: string }[];
  families: NetlinkFamily[];
  ports: ModuleNode[];
}

export const scratchDisk = '/dev/vda';

async function fileSystems(agent: Agent): Promise<Interfaces['fileSystems']> {
  const rows = ((await agent.readText('/proc/filesystems')) ?? '').matchAll(/^(nodev)?\t(.+)$/gm);
  return [...rows].map(([, nodev, type = '']) => ({ type, source: nodev ? 'none' : scratchDisk }));
}

const isWatchdog = ({ path, own }: ModuleNode): boolean => !own && /^\/dev\/watchdog\d*$/.test(path);

function driversIn(added: Listing): Driver[] {
  const isLink = (mode: number): boolean => (mode & 0o170000) === 0o120000;
  return [...added.keys()].flatMap((folder) => {
    const [, bus = '', name] = /^\/sys\/bus\/([^/]+)\/drivers\/([^/]+)$/.exec(folder) ?? [];
    if (name === undefined) return [];
    const links = [...added].filter(([path, mode]) => path.startsWith(`${folder}/`) && isLink(mode));
    return { bus, name, devices: links.map(([path]) => path.slice(folder.length + 1)).filter((it) => it !== 'module') };
  });
}

/** Records what a machine has before a module's load, and returns a function that lists what was added since. */
export async function watchInterfaces(session: Session, module: SuiteModule): Promise<() => Promise<Interfaces>> {
  const { agent } = session;
  const newNodes = await watchNodes(session, module);
  const [types, families] = [await fileSystems(agent), await netlinkFamilies(agent)];
  const hasNetwork = families.length > 0;
  const ports = hasNetwork ? await listeningPorts(agent) : [];
  return async () => {
    const { nodes, added } = await newNodes();
    const names = [...added.keys()].flatMap((path) => /^\/sys\/class\/net\/([^/]+)$/.exec(path)?.[1] ?? []);
    const kinds = aliasesOf(module).flatMap((alias) => /^rtnl-link-(\w+)$/.exec(alias)?.[1] ?? []);
    return {
      nodes: nodes.filter((node) => !isWatchdog(node)),
      // /dev/watchdog is another name for the first.
      watchdogs: nodes.filter(isWatchdog).flatMap(({ path }) => (/\d$/.test(path) ? path : [])),
      drivers: driversIn(added),
      fileSystems: (await fileSystems(agent)).filter(({ type }) => !types.some((it) => it.type === type)),
      links: [...names.slice(0, 2).map((name) => ({ name })), ...kinds.map((kind) => ({ name: 'kernrig0', kind }))],
      families: hasNetwork ? await netlinkFamilies(agent, families) : [],
      ports: (hasNetwork ? await listeningPorts(agent) : []).filter(
        ({ path }) => !ports.some((it) => it.path === path),
      ),
    };
  };
}
