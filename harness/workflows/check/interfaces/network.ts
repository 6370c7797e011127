import type { Agent } from '../../../agent/agent.js';
import { netlinkCall, readAttributes, readGenericReplies } from '../../../agent/netlink.js';
import { workers } from '../../../agent/protocol.js';
import type { ModuleNode } from './nodes.js';

// Lists the netlink families and the listening ports of a machine.

export interface NetlinkFamily {
  /** The name of a generic family, or the number of a protocol. */
  name: string;
  headerSize: number;
  commands: { command: number; dumps: boolean }[];
  /** The size that each attribute's policy asks for. A string has the size -1. */
  attributes: Record<number, number>;
}

// From <linux/genetlink.h> and <linux/netlink.h>.
const [getFamily, getPolicy] = [3, 10];
const control = { name: 2, headerSize: 4, lastAttribute: 5, commands: 6, policy: 8 };
const policy = { type: 1, shortest: 6 };
const canDump = 0x4;
/** By `enum netlink_attribute_type`: flag, u8 to u64, s8 to s64, binary, two strings, two nests and a bit field. */
const sizes = [4, 0, 1, 2, 4, 8, 1, 2, 4, 8, 4, -1, -1, 0, 0, 8];
const mostAttributes = 64;

async function askController(agent: Agent, command: number, name?: string): Promise<Map<number, Buffer>[]> {
  const attributes: Record<number, Buffer> = name ? { [control.name]: Buffer.from(`${name}\0`) } : {};
  const { data } = await agent.call(workers.admin, netlinkCall({ family: 'nlctrl', command, dump: true, attributes }));
  return readGenericReplies(data);
}

/** The size of each attribute that the family's first policy describes. */
async function attributeSizes(agent: Agent, name: string): Promise<Record<number, number>> {
  const replies = await askController(agent, getPolicy, name);
  const entries = replies.flatMap((reply) => [...readAttributes(readAttributes(reply.get(control.policy)).get(0))]);
  return Object.fromEntries(
    entries.map(([type, bytes]) => {
      const rule = readAttributes(bytes);
      return [
        type,
        rule.get(policy.shortest)?.readUInt32LE() || (sizes[rule.get(policy.type)?.readUInt32LE() ?? 0] ?? 4),
      ];
    }),
  );
}

/** The generic families and the other protocols that the kernel answers, except those that are `known` by name. */
export async function netlinkFamilies(agent: Agent, known?: readonly NetlinkFamily[]): Promise<NetlinkFamily[]> {
  const table = await agent.readText('/proc/net/netlink');
  if (table === undefined) return [];
  const isNew = (name: string): boolean => !known?.some((family) => family.name === name);
  const protocols = [...table.matchAll(/^\S+\s+(\d+)\s+0\s/gm)].map(([, number = '']) => number);
  const families: NetlinkFamily[] = [...new Set(protocols)].filter(isNew).map((name) => ({
    name,
    headerSize: 0,
    // The first type that is not netlink's own, and NLMSG_DONE, which many examples send.
    commands: [16, 3].map((command) => ({ command, dumps: false })),
    attributes: {},
  }));
  for (const reply of await askController(agent, getFamily)) {
    const name = `${reply.get(control.name)}`.replace(/\0.*/s, '');
    if (!isNew(name)) continue;
    const count = Math.min(reply.get(control.lastAttribute)?.readUInt32LE() ?? 0, mostAttributes);
    const unknown = Object.fromEntries(Array.from({ length: count }, (_, index) => [index + 1, 4]));
    const described = known ? await attributeSizes(agent, name) : {};
    const commands = [...readAttributes(reply.get(control.commands)).values()].map(readAttributes).map((it) => ({
      command: it.get(1)?.readUInt32LE() ?? 0,
      dumps: ((it.get(2)?.readUInt32LE() ?? 0) & canDump) !== 0,
    }));
    const headerSize = reply.get(control.headerSize)?.readUInt32LE() ?? 0;
    families.push({ name, headerSize, commands, attributes: Object.keys(described).length > 0 ? described : unknown });
  }
  return families;
}

/** The states in /proc/net of a socket that awaits clients. */
const listening = { tcp: '0A', udp: '07' };

export async function listeningPorts(agent: Agent): Promise<ModuleNode[]> {
  const ports = new Map<string, ModuleNode>();
  for (const [protocol, state] of Object.entries(listening)) {
    const tables = await Promise.all(['', '6'].map((version) => agent.readText(`/proc/net/${protocol}${version}`)));
    for (const [, digits = ''] of tables.join('\n').matchAll(new RegExp(`^ *\\d+: \\w+:(\\w+) \\S+ ${state} `, 'gm'))) {
      const port = { protocol, port: Number.parseInt(digits, 16) };
      const path = `${protocol} port ${port.port}`;
      ports.set(path, { path, type: 'port', readable: true, writable: true, port });
    }
  }
  return [...ports.values()];
}
