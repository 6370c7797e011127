import { isAttribute } from '../../../run/detectors/misuse.js';
import type { ModuleNode } from '../interfaces/nodes.js';
import { callKey, type ProbeCall, ProbeFile } from './calls.js';
import type { Barred, ProbedModule } from './probe.js';

// Sequences of calls that several kinds of probe use.

/** Nothing is mapped at these addresses. */
const badPointers = [0, 0x1000];
/** Offsets past a page, past INT_MAX, and near the largest loff_t. */
const farOffsets = [4097n, 2n ** 31n, 2n ** 62n];

export function reads(node: ModuleNode): ProbeCall[] {
  const file = new ProbeFile(node);
  // A call counts as blocking only if it has not returned after a second.
  const eager = new ProbeFile(node, '', '1s');
  const twice = (count: number): ProbeCall[] => file.with(['rdonly'], file.read({ count }), file.read({ count }));
  const seeks = [file.lseek(1n), file.lseek(-1n, 'end'), file.lseek(1n, 'end'), file.lseek(-8192n, 'cur')];
  return [
    ...file.with(['rdonly'], file.plainRead(), file.plainRead()),
    ...[1, 2, 7, 64, 4097, 65536].flatMap(twice),
    ...eager.with(['rdonly', 'nonblock'], eager.poll('0ms'), eager.read({ count: 64 }), eager.read({ count: 0 })),
    // These reads take a different path once there is data.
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

export function writes(node: ModuleNode): ProbeCall[] {
  const file = new ProbeFile(node);
  const eager = new ProbeFile(node, '', '1s');
  const alone = (write: ProbeCall): ProbeCall[] => file.with(['wronly'], write);
  const thenRead = (...calls: ProbeCall[]): ProbeCall[] => [
    ...file.with(['wronly'], ...calls),
    ...file.with(['rdonly'], file.readBack()),
  ];
  const letters = (count: number): ProbeCall => file.write({ data: 'A', count });
  return [
    ...thenRead(file.plainWrite(), file.plainWrite()),
    // A buffer that is one byte short shows only at its exact size.
    ...[0, 1, 8, 16, 32, 100, 128, 256, 512, 1024].map(letters).flatMap(alone),
    ...[64, 4096, 4097, 65536].flatMap((count) => thenRead(letters(count))),
    // A read that returns all that was written overruns a shorter buffer.
    ...[8, 64, 4096].flatMap((count) => [...alone(letters(count)), ...file.with(['rdonly'], file.read({ count: 3 }))]),
    ...thenRead(...[1000, 1000, 1000, 1000, 1000].map(letters)),
    ...['0\n', '-1\n', '99999999999999999999\n', '%s%s%n\n'].flatMap((data) => thenRead(file.write({ data }))),
    ...['00', 'ff'].flatMap((hex) => alone(file.write({ hex, count: 8 }))),
    ...eager.with(['wronly', 'nonblock'], eager.poll('0ms', ['out']), eager.write({ data: '1\n' })),
    ...thenRead(...badPointers.map((address) => file.write({ count: 8, address }))),
    ...thenRead(...[1n, ...farOffsets].map((offset) => file.write({ data: '1\n', offset }))),
  ];
}

/** Reads and writes across the first sectors and the end of a block device. Each write goes to the driver at once. */
export function edgesOfDisk(node: ModuleNode): ProbeCall[] {
  const file = new ProbeFile(node, '', '1s');
  const both = (count: number, seek: () => ProbeCall): ProbeCall[] =>
    file.with(['rdwr', 'sync'], seek(), file.read({ count }), seek(), file.write({ data: 'A', count }));
  return [
    ...[0n, 511n, 4095n].flatMap((offset) => both(2, () => file.lseek(offset))),
    ...[1, 512, 4096, 65536].flatMap((count) => both(2 * count, () => file.lseek(BigInt(-count), 'end'))),
    ...both(1, () => file.lseek(0n, 'end')),
    ...both(2 ** 20, () => file.lseek(0n)),
  ];
}

export function accessMode({ path, readable, writable }: ModuleNode): string {
  if (!writable) return 'rdonly';
  return readable || !isAttribute(path) ? 'rdwr' : 'wronly';
}

/** Two threads share one descriptor, and then each opens its own. */
export function threads(node: ModuleNode, barred: Barred = new Set()): ProbeCall[] {
  const use = (file: ProbeFile): ProbeCall[] => [...(node.writable ? [file.plainWrite()] : []), file.plainRead()];
  const both = (times: number, calls: (cpu: number) => ProbeCall[], fd?: string): ProbeCall[] => {
    const thread = (cpu: number): ProbeCall[] => calls(cpu).filter((call) => !barred.has(callKey(call)));
    const race = { threads: { a: thread(0), b: thread(1) }, times };
    return [{ verb: 'parallel', value: {}, race, node: node.path, fd, role: 'harsh' }];
  };
  const shared = new ProbeFile(node);
  const flags = [accessMode(node), 'nonblock'];
  const own = (cpu: number): ProbeCall[] => {
    const file = new ProbeFile(node, `-${'ab'[cpu]}`);
    return file.with(flags, ...use(file));
  };
  const times = node.type === 'device' ? 8 : 2;
  return [
    ...shared.with(flags, ...both(times, () => [...use(shared), shared.lseek(0n)], shared.close().fd)),
    ...both(times, own),
  ];
}

/** Opens twice, closes the first, and uses the second. */
export function openTwice(node: ModuleNode, ...meanwhile: ProbeCall[]): ProbeCall[] {
  const [first, second] = [new ProbeFile(node), new ProbeFile(node, '-2')];
  return [
    first.open(accessMode(node)),
    ...meanwhile,
    { ...second.open(accessMode(node)), role: 'harsh' },
    first.close(),
    second.plainRead(),
    second.close(),
  ];
}

/** Unloads while nodes are open, and then uses them. */
export function unloadUnder(nodes: ModuleNode[], { name }: ProbedModule): ProbeCall[] {
  const files = nodes.map((node, index) => new ProbeFile(node, nodes.length > 1 ? `-${index + 1}` : ''));
  return [
    ...files.map((file) => file.open(accessMode(file.node))),
    { verb: 'unload', value: name, role: 'harsh' },
    ...files.flatMap((file) => [file.plainRead(), file.close()]),
  ];
}

export function plainUse(node: ModuleNode): ProbeCall[] {
  const file = new ProbeFile(node);
  return [
    ...(node.writable ? file.with(['wronly', 'nonblock'], file.plainWrite()) : []),
    ...file.with(['rdonly', 'nonblock'], file.plainRead()),
  ];
}
