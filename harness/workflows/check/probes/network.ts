import { shellJoin } from '../../../base/shell-line.js';
import type { NetlinkFamily } from '../interfaces/network.js';
import type { ModuleNode } from '../interfaces/nodes.js';
import { markerBytes } from '../search/fields.js';
import { commandCall, type ProbeCall, ProbeFile, pause, defaultWait as wait } from './calls.js';
import { type ProbeKind, probe } from './probe.js';

/** Brings each network device up, sends broadcasts and an ARP request through it, and takes it down. */
export const linkProbes: ProbeKind = {
  stage: 1,
  covers: true,
  probes: (module) =>
    module.links.map(({ name, kind }) => {
      const link = shellJoin([name]);
      const send = (size: number, host: number): string => `timeout 0.3 ping -c 1 -s ${size} 192.0.2.${host}`;
      const lines = [
        ...(kind ? [`ip link add ${link} type ${kind}`] : []),
        `ip link set ${link} up; ip addr add 192.0.2.1/24 broadcast + dev ${link}`,
        [send(0, 255), send(4000, 255), send(56, 2)].join('; '),
        `ip link set ${link} mtu 576 promisc on; ${send(1000, 255)}; cat /proc/net/dev /sys/class/net/${link}/*`,
        `ip link set ${link} down; ip link set ${link} address 02:00:00:00:00:01`,
        // The unload then finds the device up.
        `ip link set ${link} up; ${send(56, 255)}`,
      ];
      const calls = lines.map((line) => commandCall(line, name));
      return probe(kind ? `send through a link of type ${kind}` : `send through ${name}`, module, [], calls);
    }),
};

/** Each command with no attribute, with all, with each one alone or missing, and with each one too short. */
export function netlinkCalls({ name, headerSize, commands, attributes }: NetlinkFamily): ProbeCall[] {
  const valid = Object.entries(attributes).map(([type, size]) => {
    const bytes = size < 0 ? Buffer.from('kernrig\0') : markerBytes(size, Number(type) * 8);
    return [type, bytes.toString('hex')];
  });
  const sets = [
    ...[[], valid, valid.map(([type, hex = '']) => [type, hex.replace(/./g, '0').replace('00', '01')])],
    ...valid.flatMap((one, index) => [[one], valid.toSpliced(index, 1), valid.with(index, [one[0] ?? '', ''])]),
    ...valid.map(([type = '', hex = ''], index) => valid.with(index, [type, hex.slice(0, -2)])),
  ];
  const distinct = [...new Map(sets.map((set) => [`${set}`, Object.fromEntries(set)])).values()];
  // A protocol of its own has no attributes that the kernel knows of, and gets bytes.
  const payloads = /^\d+$/.test(name) ? [0, 1, 64, 4000] : [headerSize];
  return commands.flatMap(({ command, dumps }) =>
    payloads.flatMap((size) => {
      const hex = size > 0 ? markerBytes(size).toString('hex') : undefined;
      const ways = [...distinct.map((it) => ({ attributes: it })), ...(dumps ? [{ dump: true }] : [])];
      return ways.map((way): ProbeCall => {
        const value = { family: name, command, hex, ...way, wait };
        return { verb: 'netlink', value, node: name, role: 'harsh' };
      });
    }),
  );
}

export const netlinkProbes: ProbeKind = {
  stage: 1,
  bars: true,
  probes: (module) =>
    module.families.map((family) =>
      probe(`send netlink messages to ${family.name}`, module, [], netlinkCalls(family).slice(0, 2000)),
    ),
};

function clientCalls(node: ModuleNode): ProbeCall[] {
  const [socket, idle] = [new ProbeFile(node), new ProbeFile(node, '-idle')];
  const messages = [
    ...['1\n', 'GET / HTTP/1.0\r\n\r\n', '%s%s%n\n'].map((data) => ({ data })),
    ...[1, 1024, 4096, 60_000].map((count) => ({ data: 'A', count })),
    { hex: 'ff', count: 64 },
  ];
  return [
    ...socket.with([]),
    ...messages.flatMap((message) => socket.with([], socket.write(message), socket.readBack())),
    ...socket.with([], socket.write({ data: 'A', count: 4096 })),
    idle.open(),
    { ...pause },
  ];
}

/** Talks to each port as clients do: politely, at length, not at all, and by leaving before the answer. */
export const portProbes: ProbeKind = {
  stage: 1,
  bars: true,
  probes: (module) => module.ports.map((node) => probe(`talk to ${node.path}`, module, [], clientCalls(node))),
};
