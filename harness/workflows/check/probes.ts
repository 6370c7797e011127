import { type Call, Descriptor, pause, sortOf, without } from './calls.js';
import { isAttribute, type ModuleNode } from './nodes.js';

/** A test that needs no knowledge of its module. */
export interface Probe {
  name: string;
  calls: Call[];
  /** More keys of the test. */
  keys?: { leftovers?: boolean; faults?: string[] | Record<string, number>; leaks?: string };
}

/** The module under test. */
export interface Subject {
  name: string;
  /** They load what it depends on, and last itself. */
  loads: Call[];
}

/** The sorts of call that are known to go wrong, and so would only hide what else there is. */
export type Barred = ReadonlySet<string>;

/** Nothing is mapped at either. */
const badPointers = [0, 0x1000];
/** Past a page, past an int, and near the end of all. */
const farOffsets = [4097n, 2n ** 31n, 2n ** 62n];

function reads(node: ModuleNode): Call[] {
  const file = new Descriptor(node);
  // Only a call that is still there after a second can be said to wait.
  const eager = new Descriptor(node, '', '1s');
  const twice = (count: number): Call[] => file.with(['rdonly'], file.read({ count }), file.read({ count }));
  const seeks = [file.lseek(1n), file.lseek(-1n, 'end'), file.lseek(1n, 'end'), file.lseek(-8192n, 'cur')];
  return [
    ...file.with(['rdonly'], file.plainRead(), file.plainRead()),
    ...[1, 2, 7, 64, 4097, 65536].flatMap(twice),
    ...eager.with(['rdonly', 'nonblock'], eager.poll('0ms'), eager.read({ count: 64 }), eager.read({ count: 0 })),
    // These go another way once there is data.
    ...file.with(
      ['rdonly'],
      file.poll('1s'),
      ...badPointers.map((address) => file.read({ count: 64, address })),
      ...[0, 1].map((count) => file.read({ count })),
    ),
    ...file.with(
      ['rdonly'],
      ...[...seeks, ...farOffsets.map((offset) => file.lseek(offset))].flatMap((seek) => [
        seek,
        file.read({ count: 64 }),
      ]),
      ...[1n, ...farOffsets].map((offset) => file.read({ count: 64, offset })),
    ),
  ];
}

function writes(node: ModuleNode): Call[] {
  const file = new Descriptor(node);
  const eager = new Descriptor(node, '', '1s');
  const alone = (write: Call): Call[] => file.with(['wronly'], write);
  const thenRead = (...calls: Call[]): Call[] => [
    ...file.with(['wronly'], ...calls),
    ...file.with(['rdonly'], file.readBack()),
  ];
  const letters = (count: number): Call => file.write({ data: 'A', count });
  return [
    ...thenRead(file.plainWrite(), file.plainWrite()),
    // A buffer that is one byte short shows only at its exact size.
    ...[0, 1, 8, 16, 32, 100, 128, 256, 512, 1024].map(letters).flatMap(alone),
    ...[64, 4096, 4097, 65536].flatMap((count) => thenRead(letters(count))),
    ...thenRead(...[1000, 1000, 1000, 1000, 1000].map(letters)),
    ...['0\n', '-1\n', '99999999999999999999\n', '%s%s%n\n'].flatMap((data) => thenRead(file.write({ data }))),
    ...['00', 'ff'].flatMap((hex) => alone(file.write({ hex, count: 8 }))),
    ...eager.with(['wronly', 'nonblock'], eager.poll('0ms', ['out']), eager.write({ data: '1\n' })),
    ...thenRead(...badPointers.map((address) => file.write({ count: 8, address }))),
    ...thenRead(...[1n, ...farOffsets].map((offset) => file.write({ data: '1\n', offset }))),
  ];
}

/** sysfs spares a module the pointers and most of the sizes. The offsets are for a binary attribute. */
function attributeCalls(node: ModuleNode): Call[] {
  const file = new Descriptor(node);
  const offsets = [1n, 4095n, 2n ** 31n];
  const values = [
    ...[1, 64, 4096].map((count) => ({ data: 'A', count })),
    ...['0\n', '-1\n', '99999999999999999999\n', '%s%s%n\n'].map((data) => ({ data })),
    { hex: '00' },
  ];
  const written = [
    file.plainWrite(),
    ...values.flatMap((value) => [file.write({ ...value, offset: 0n }), file.readBack(0n)]),
    ...offsets.map((offset) => file.write({ data: '1\n', offset })),
  ];
  const read = [file.plainRead(), ...offsets.map((offset) => file.read({ count: 7, offset }))];
  return [...file.with(['rdonly'], ...read), ...(node.writable ? file.with([access(node)], ...written) : [])];
}

function access({ path, readable, writable }: ModuleNode): string {
  if (!writable) return 'rdonly';
  return readable || !isAttribute(path) ? 'rdwr' : 'wronly';
}

/** Two threads on one descriptor, and then each opening its own. */
function threads(node: ModuleNode, barred: Barred = new Set()): Call[] {
  const use = (file: Descriptor): Call[] => [...(node.writable ? [file.plainWrite()] : []), file.plainRead()];
  const both = (times: number, calls: (cpu: number) => Call[], fd?: string): Call[] => {
    const thread = (cpu: number): Call[] => calls(cpu).filter((call) => !barred.has(sortOf(call)));
    const race = { threads: { a: thread(0), b: thread(1) }, times };
    return [{ verb: 'parallel', value: {}, race, node: node.path, fd, role: 'harsh' }];
  };
  const shared = new Descriptor(node);
  const flags = [access(node), 'nonblock'];
  const own = (cpu: number): Call[] => {
    const file = new Descriptor(node, `-${'ab'[cpu]}`);
    return file.with(flags, ...use(file));
  };
  const times = node.type === 'device' ? 8 : 2;
  return [
    ...shared.with(flags, ...both(times, () => [...use(shared), shared.lseek(0n)], shared.close().fd)),
    ...both(times, own),
  ];
}

/** Opens twice, closes the first, and uses the second. */
function openTwice(node: ModuleNode, ...meanwhile: Call[]): Call[] {
  const [first, second] = [new Descriptor(node), new Descriptor(node, '-2')];
  return [
    first.open(access(node)),
    ...meanwhile,
    { ...second.open(access(node)), role: 'harsh' },
    first.close(),
    second.plainRead(),
    second.close(),
  ];
}

/** Unloads while nodes are open, and then uses them. */
function unloadUnder(nodes: ModuleNode[], { name }: Subject): Call[] {
  const files = nodes.map((node, index) => new Descriptor(node, nodes.length > 1 ? `-${index + 1}` : ''));
  return [
    ...files.map((file) => file.open(access(file.node))),
    { verb: 'unload', value: name, role: 'harsh' },
    ...files.flatMap((file) => [file.plainRead(), file.close()]),
  ];
}

/** What any program would do with a node. */
function plainUse(node: ModuleNode): Call[] {
  const file = new Descriptor(node);
  return [
    ...(node.writable ? file.with(['wronly', 'nonblock'], file.plainWrite()) : []),
    ...file.with(['rdonly', 'nonblock'], file.plainRead()),
  ];
}

function probe(name: string, subject: Subject, nodes: ModuleNode[], calls: Call[], keys?: Probe['keys']): Probe {
  const made = nodes.flatMap(({ path, mknod }): Call[] =>
    mknod ? [{ verb: 'run', value: mknod, node: path, role: 'set-up' }] : [],
  );
  return { name, calls: [...subject.loads, ...made, ...calls], keys };
}

function inGroups<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

const named = ([first, ...more]: ModuleNode[]): string =>
  `${first?.path}${more.length > 0 ? ` and ${more.length} more` : ''}`;

const sparing = (barred: Barred, probed: Probe): Probe => ({
  ...probed,
  calls: without(probed.calls, (call) => barred.has(sortOf(call))),
});

/** The first probe, which also finds the nodes. */
export function loadProbe(subject: Subject): Probe {
  return probe('load and unload', subject, [], [{ verb: 'unload', value: subject.name }], { leftovers: true });
}

/** Loads a second time, and waits for any timer that is left. */
export function reloadProbe(subject: Subject): Probe {
  const unload: Call = { verb: 'unload', value: subject.name };
  const load = { ...(subject.loads.at(-1) as Call), role: undefined };
  return probe('load again', subject, [], [unload, load, { ...unload }, { ...pause }]);
}

/** A device's first probes. What goes wrong in these is barred from the rest. */
export function transferProbes(subject: Subject, node: ModuleNode): Probe[] {
  return [
    probe(`read ${node.path}`, subject, [node], reads(node)),
    probe(`write ${node.path}`, subject, [node], writes(node), { leftovers: true }),
  ];
}

/** A device's other probes. */
export function sharingProbes(subject: Subject, node: ModuleNode, barred: Barred): Probe[] {
  if (barred.has(sortOf(new Descriptor(node).open()))) return [];
  const held = [...openTwice(node, { ...pause }), ...unloadUnder([node], subject)];
  return [
    probe(`hold ${node.path} open, open it twice and unload`, subject, [node], held),
    probe(`use ${node.path} from two threads`, subject, [node], threads(node, barred)),
  ].map((it) => sparing(barred, it));
}

/** The probes of what is no device. A write may change what the others do, so a writable file has a kernel to itself. */
export function fileProbes(subject: Subject, nodes: ModuleNode[]): Probe[] {
  const all = (node: ModuleNode): Call[] =>
    isAttribute(node.path)
      ? [...attributeCalls(node), ...(node.writable ? threads(node) : [])]
      : [...reads(node), ...openTwice(node), ...threads(node), ...(node.writable ? writes(node) : [])];
  const files = nodes.filter(({ type }) => type === 'file');
  const parameters = nodes.filter(({ type }) => type === 'parameter');
  const groups = [
    ...files.filter(({ writable }) => writable).map((node) => [node]),
    ...inGroups(
      files.filter(({ writable }) => !writable),
      8,
    ),
  ];
  return [
    ...groups.map((some) => probe(`use ${named(some)}`, subject, [], some.flatMap(all))),
    ...inGroups(parameters, 16).map((some) => probe(`use ${named(some)}`, subject, [], some.flatMap(attributeCalls))),
  ];
}

/** Uses briefly the nodes that differ from a fully probed one only in a number, in case their code differs too. */
export function siblingProbes(subject: Subject, nodes: ModuleNode[]): Probe[] {
  const brief = (node: ModuleNode): Call[] => {
    const file = new Descriptor(node);
    const long = node.writable ? [file.write({ data: 'A', count: 4097 })] : [];
    return [...plainUse(node), ...file.with([access(node), 'nonblock'], file.read({ count: 1 }), ...long)];
  };
  return inGroups(nodes, 64).map((some) => probe(`try ${named(some)}`, subject, some, some.flatMap(brief)));
}

/** Holds files open, and unloads. Unlike a device, none keeps its module loaded, so one kernel does for many. */
export function unloadProbes(subject: Subject, nodes: ModuleNode[], barred: Barred): Probe[] {
  const files = nodes.filter(({ type }) => type === 'file');
  return inGroups(files, 64).map((some) => {
    const calls = unloadUnder(some, subject).toSpliced(some.length, 0, { ...pause });
    return sparing(barred, probe(`hold ${named(some)} open and unload`, subject, [], calls));
  });
}

/** A test can name only so many descriptors. */
const used = (nodes: ModuleNode[]): ModuleNode[] => nodes.filter(({ type }) => type !== 'parameter').slice(0, 200);

/** Fails each allocation. Every node is used after the load, since init may have passed over a failure. */
export function faultProbe(subject: Subject, nodes: ModuleNode[], barred: Barred): Probe {
  // `nested` would add thirty rounds for each device, all in the kernel's own error paths.
  const keys = { faults: ['direct', 'page'], leftovers: true };
  return sparing(barred, probe('fail each allocation', subject, nodes, used(nodes).flatMap(plainUse), keys));
}

/** Looks for what the kernel allocated on the module's behalf, also on the way to an EFAULT. */
export function scanProbe(subject: Subject, nodes: ModuleNode[], barred: Barred): Probe {
  const calls = used(nodes).flatMap((node) => {
    const file = new Descriptor(node);
    const bad = { count: 8, address: 0 };
    const wrong = [...(node.writable ? [file.write({ data: 'A', count: 64 }), file.write(bad)] : []), file.read(bad)];
    return [...plainUse(node), ...file.with([access(node), 'nonblock'], ...wrong)];
  });
  return sparing(barred, probe('scan memory for leaks', subject, nodes, calls, { leaks: 'kmemleak' }));
}
