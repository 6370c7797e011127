import { buffersOf, type Field, numbersOf, withPointer } from './fields.js';
import { type Handle, takingHandle } from './handles.js';
import { type Call, changed, leftOpen, normalized, type Program, renamed } from './program.js';
import type { Random } from './random.js';

/** What the search has learned, and makes new programs from. */
export interface Material {
  programs: Program[];
  /** Calls that reached the module, each at the end of the calls that it needs. */
  calls: Program[];
  handles: Handle[];
  numbers: bigint[];
  words: Buffer[];
}

const edges = [7, 8, 12, 15, 16, 31, 32, 63, 64].flatMap((bits) => [-1n, 0n, 1n].map((it) => 2n ** BigInt(bits) + it));

function pickNumber(old: bigint, { numbers }: Material, random: Random): bigint {
  const kind = random.below(10);
  if (kind < 4) return BigInt(random.below(kind < 2 ? 4 : 20));
  if (kind < 5) return old + BigInt(random.below(17) - 8);
  if (kind < 6) return BigInt(random.below(5000));
  return kind < 8 && numbers.length > 0 ? random.pick(numbers) + BigInt(random.below(3) - 1) : random.pick(edges);
}

function mutateBytes({ value: old }: Field<Buffer>, isStructure: boolean, material: Material, random: Random): Buffer {
  const number = BigInt.asIntN(64, pickNumber(0n, material, random));
  const word = material.words.length > 0 ? random.pick(material.words) : Buffer.from('A');
  const text = (...parts: (Buffer | string)[]): Buffer => Buffer.concat(parts.map((part) => Buffer.from(part)));
  const kind = isStructure ? random.below(5) : random.below(11);
  if (kind >= 5 || old.length === 0) {
    if (kind === 5) return text(`${number}\n`);
    if (kind === 6) return text(word, random.pick(['', '\n', ` ${number}\n`, `=${number}`]));
    if (kind === 7) return text(old, random.pick([' ', ',', '\n', '']), random.oneIn(2) ? word : `${number}`);
    if (kind === 8) {
      const count = `${old}`.match(/\d+/g)?.length ?? 0;
      let index = random.below(count);
      return text(`${old}`.replace(/\d+/g, (digits) => (index-- === 0 ? `${number}` : digits)));
    }
    return Buffer.alloc(
      Number(BigInt.asUintN(random.oneIn(8) ? 16 : 9, number)),
      kind === 9 && old.length > 0 ? old : 'A',
    );
  }
  const size = random.pick([1, 2, 4, 4, 4, 8].filter((it) => it <= old.length));
  // The first fields of a structure usually decide what the others mean.
  const at = size * random.below(Math.floor(Math.min(old.length, random.pick([16, 64, old.length])) / size));
  const bytes = Buffer.from(old);
  if (kind === 0 && random.oneIn(2)) return bytes.fill(random.pick([0, 0, 0x41, 0xff]), at);
  (kind === 0 ? word : Buffer.from(BigInt64Array.of(number).buffer).subarray(0, size)).copy(bytes, at);
  return bytes;
}

function mutateCall(call: Call, material: Material, random: Random): Call | undefined {
  const { verb, value } = call;
  if (verb === 'open') {
    const mode = random.pick(['rdwr', 'rdonly', 'wronly']);
    return changed(call, { flags: [mode, random.pick(['nonblock', 'nonblock', 'append', 'trunc'])] });
  }
  if (verb === 'lseek' && random.oneIn(3)) return changed(call, { whence: random.pick(['set', 'cur', 'end']) });
  if (verb === 'mmap' && random.oneIn(4)) return changed(call, random.pick([{ private: true }, { prot: ['read'] }]));
  if (verb === 'netlink' && random.oneIn(3)) {
    const attributes = Object.entries(value.attributes ?? {});
    return changed(call, { attributes: Object.fromEntries(attributes.toSpliced(random.below(attributes.length), 1)) });
  }
  if (verb === 'ioctl' && value.hex !== undefined && random.oneIn(16)) return withPointer(call, 8 * random.below(6), 0);
  if (verb === 'ioctl' && random.oneIn(32))
    return { ...changed(call, { arg: 0, hex: undefined, fields: undefined }), needs: undefined };
  const transfers = verb === 'read' || verb === 'write';
  if (transfers && random.oneIn(8)) return changed(call, { offset: value.offset === undefined ? 1 : undefined });
  // A changed number of an ioctl would almost never be one that the module knows.
  const numbers = numbersOf(call).filter(({ name }) => name !== 'request');
  const buffers = buffersOf(call);
  const index = random.below(numbers.length + 2 * buffers.length);
  const number = numbers[index];
  if (!number) {
    const buffer = buffers[(index - numbers.length) >> 1];
    return buffer?.set(mutateBytes(buffer, verb === 'ioctl', material, random));
  }
  const next = pickNumber(number.value, material, random);
  const inPages = ['mmap', 'munmap', 'touch'].includes(verb) && next < 2n ** 14n && !random.oneIn(8);
  return number.set(inPages ? next << 12n : next);
}

function mutateOnce(program: Program, material: Material, random: Random): Program {
  const at = random.below(program.length);
  const call = program[at] as Call;
  const kind = random.below(20);
  if (kind < 9) {
    // The last call is the one that reached new code.
    const index = random.oneIn(2) ? program.length - 1 : at;
    return program.with(index, mutateCall(program[index] as Call, material, random) ?? (program[index] as Call));
  }
  if (kind < 15) {
    const calls = random.pick(material.calls);
    return program.toSpliced(
      random.oneIn(2) ? program.length : at + 1,
      0,
      ...(random.oneIn(5) ? renamed(calls, '2') : calls),
    );
  }
  if (kind === 15) return program.toSpliced(at, 1);
  if (kind === 16) return program.toSpliced(at, 0, ...Array(random.oneIn(6) ? 33 : 1).fill(call));
  if (kind === 17) return [...program, ...(random.pick(material.programs) ?? [])];
  if (kind === 18 && call.verb === 'ioctl' && material.handles.length > 0) {
    const handle = random.pick(material.handles);
    return program.toSpliced(at, 1, ...handle.program, random.pick([call, ...takingHandle(call, handle)]));
  }
  const open = leftOpen(program.slice(0, at + 1));
  return open.length > 0 ? program.toSpliced(at + 1, 0, random.pick(open)) : program;
}

/** Varies a program that was kept, or a single call that reached the module. */
export function mutate(material: Material, random: Random): Program {
  let program = random.pick(random.oneIn(2) && material.programs.length > 0 ? material.programs : material.calls);
  for (let count = 1 + random.below(3); count > 0 && program.length > 0; count--)
    program = normalized(mutateOnce(program, material, random));
  return program;
}
