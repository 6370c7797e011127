import type { ProbeEvent } from '../../../run/probe/commands.js';
import {
  argumentsFor,
  buffersOf,
  bytesOf,
  type Field,
  markerBytes,
  markers,
  mostBytes,
  numbersOf,
  withPointer,
} from './fields.js';
import { type Call, changed } from './program.js';

// Learns valid inputs from what a module did with a call. If it compared a part of the call with some value, then a
// call with that value in that place takes the other branch.

/** A changed call. Two hints with one key would teach the same. */
export interface Hint {
  key: string;
  calls: (Call | undefined)[];
}

/** The module saw one value where another would have been equal. */
interface Comparison {
  seen: bigint;
  wanted: bigint;
  bits: number;
}

/** A compiler turns a range check into a subtraction and one comparison. */
const nearby = 255n;
const mostPlaces = 6;
/** The shifts and widths of the parts of an ioctl's number. */
const requestParts = [0, 8, 8, 8, 16, 14, 30, 2, 0, 16];

const around = (value: bigint): bigint[] => [value, value + 1n, value - 1n];

/** The values of a number that would give the wanted operand. */
function valuesFor({ name, value }: Field<bigint>, { seen, wanted, bits }: Comparison): bigint[] {
  const distance = BigInt.asIntN(bits, value - seen);
  if (distance === 0n) return name === 'request' ? [wanted] : around(bits < 32 ? wanted : BigInt.asIntN(bits, wanted));
  if (name !== 'request') {
    if (seen > 0n && seen === value >> 12n) return around(wanted).map((pages) => pages << 12n);
    return value > nearby && distance >= -nearby && distance <= nearby ? [...around(wanted + distance), distance] : [];
  }
  for (let index = 0; index < requestParts.length; index += 2) {
    const [shift, width] = requestParts.slice(index, index + 2).map(BigInt) as [bigint, bigint];
    const mask = ((1n << width) - 1n) << shift;
    const part = seen === (value & mask) ? wanted : seen << shift === (value & mask) ? wanted << shift : undefined;
    if (part === undefined || (part & ~mask) !== 0n) continue;
    // A number is often checked against the highest one, and then looked up in a table.
    const parts = width === 8n && shift === 0n && part < 64n ? [...Array(Number(part) + 1).keys()].map(BigInt) : [part];
    return parts.map((it) => (value & ~mask) | it);
  }
  // The compiler may have subtracted the lowest number of a range.
  return value === BigInt(markers.request) && seen > 2n ** 16n && wanted < 256n
    ? [0n, wanted].map((it) => BigInt.asUintN(32, distance + it))
    : [];
}

function numberHints(call: Call, comparison: Comparison): Hint[] {
  return numbersOf(call).flatMap((field) =>
    valuesFor(field, comparison).map((value) =>
      field.name === 'request'
        ? { key: `request ${value}`, calls: field.set(value) ? argumentsFor(call, Number(value)) : [] }
        : { key: `${field.name} ${value}`, calls: [field.set(value)] },
    ),
  );
}

function encode(value: bigint, size: number, bigEndian: boolean): Buffer {
  const bytes = Buffer.from(BigUint64Array.of(value).buffer).subarray(0, size);
  return bigEndian ? bytes.reverse() : bytes;
}

function placesOf(part: Buffer, bytes: Buffer, step = 1): number[] {
  const places: number[] = [];
  for (let at = bytes.indexOf(part); at >= 0 && places.length < mostPlaces; at = bytes.indexOf(part, at + step))
    places.push(at);
  return places;
}

const spliced = (bytes: Buffer, at: number, length: number, part: Buffer | string): Buffer =>
  Buffer.concat([bytes.subarray(0, at), Buffer.from(part), bytes.subarray(at + length)]);

function bufferHints({ name, value: bytes, set }: Field<Buffer>, { seen, wanted, bits }: Comparison): Hint[] {
  const hints: Hint[] = [];
  const add = (key: string, all: Buffer[]): void =>
    void hints.push({ key: `${name} ${key} ${wanted}`, calls: all.map(set) });
  const fits = (value: bigint, size: number): boolean => BigInt.asIntN(bits, value) >> BigInt(size * 8) === 0n;
  // The module may have widened the value before it compared it.
  search: for (const size of [8, 4, 2, 1].filter((it) => it * 8 === bits || (it * 8 < bits && fits(seen, it)))) {
    for (const bigEndian of size > 1 ? [false, true] : [false]) {
      for (const offset of seen > 2n ** 16n ? [0n, 1n] : [0n]) {
        const places = placesOf(encode(seen + offset, size, bigEndian), bytes, size);
        for (const at of places)
          add(
            `at ${at}`,
            around(wanted + offset).map((it) => spliced(bytes, at, size, encode(it, size, bigEndian))),
          );
        if (places.length > 0) break search;
      }
    }
  }
  for (const { 0: digits, index } of bytes.length < 256 ? bytes.toString('latin1').matchAll(/-?\d+/g) : []) {
    const distance = BigInt.asIntN(bits, BigInt(digits) - seen);
    if (distance !== 0n && (digits.length < 4 || distance < -nearby || distance > nearby)) continue;
    const numbers = [...around(BigInt.asIntN(Math.max(bits, 32), wanted) + distance), distance];
    add(
      `number at ${index}`,
      numbers.map((it) => spliced(bytes, index, digits.length, `${it}`)),
    );
  }
  const spare = BigInt(bytes.length) - seen;
  if (spare >= -1n && spare <= 1n && wanted < mostBytes) {
    const lengths = around(wanted + spare).filter((length) => length >= 0n);
    add(
      'length',
      lengths.map((length) => Buffer.alloc(Number(length), bytes.length > 0 ? bytes : 'A')),
    );
  }
  return hints;
}

export function comparisonsIn(events: readonly ProbeEvent[]): Comparison[] {
  const all = events.flatMap(({ type, detail, a, b }): Comparison[] => {
    if (type !== 'constant' && type !== 'compare') return [];
    const bits = detail * 8;
    const [first, second] = [BigInt.asUintN(bits, a), BigInt.asUintN(bits, b)];
    const forwards = { seen: second, wanted: first, bits };
    // An address in the kernel is no input, and differs from run to run.
    const isAddress = (value: bigint): boolean => value >> 48n === 0xffffn && value < 2n ** 64n - 4096n;
    if (isAddress(first) || isAddress(second)) return [];
    return type === 'constant' ? [forwards] : [forwards, { seen: first, wanted: second, bits }];
  });
  return [...new Map(all.map((it) => [`${it.seen} ${it.wanted} ${it.bits}`, it])).values()];
}

/** The pairs of strings that the module compared. A format of sscanf() is filled in. */
export function textsIn(events: readonly ProbeEvent[]): [Buffer, Buffer][] {
  const texts: string[] = [];
  for (const { type, detail, a, b } of events) {
    if (type !== 'text') continue;
    const part = Buffer.from(BigUint64Array.of(a, b).buffer).toString('latin1');
    texts.push((detail < 2 ? '' : texts.pop()) + part);
  }
  const bytes = (text = ''): Buffer => Buffer.from(filledIn(text.replace(/\0+$/, '')), 'latin1');
  return texts.flatMap((text, index): [Buffer, Buffer][] =>
    index % 2 ? [] : [[bytes(text), bytes(texts[index + 1])]],
  );
}

export function filledIn(format: string): string {
  let count = 0;
  return format.replace(/%\d*[hlzL]*([diuxos])/g, (_, type) =>
    type === 's' ? markers.word : `${markers.number + 1000 * count++}`,
  );
}

function textHints({ name, value: bytes, set }: Field<Buffer>, [seen, wanted]: [Buffer, Buffer]): Hint[] {
  const at = seen.length === 0 || seen.equals(wanted) ? -1 : bytes.indexOf(seen);
  if (at < 0) return [];
  const all = [
    // The word may be all of the text, or may be followed by a number.
    ...['', '\n', ` ${markers.number}\n`, `=${markers.number}`, `${markers.number}`].map((rest) =>
      spliced(bytes, at, bytes.length, Buffer.concat([wanted, Buffer.from(rest)])),
    ),
    spliced(bytes, at, wanted.length, wanted),
    spliced(bytes, at, seen.length, wanted),
  ];
  return [{ key: `${name} ${at} ${wanted.toString('hex')}`, calls: all.map(set) }];
}

/** An address that the module copies from or to shows which part of an ioctl's argument is a pointer. */
function copyHints(call: Call, { a: address, b }: ProbeEvent): Hint[] {
  const size = Number(b > mostBytes ? 256 : b);
  if (call.value.hex === undefined) return [];
  const bytes = bytesOf(call.value.hex);
  const pointers = placesOf(encode(address, 8, false), bytes, 8).map((at) => ({
    key: `pointer at ${at}`,
    calls: [withPointer(call, at, size)],
  }));
  if (pointers.length > 0 || size <= bytes.length || call.value.fields) return pointers;
  const hex = Buffer.concat([bytes, markerBytes(size - bytes.length, bytes.length)]).toString('hex');
  return [{ key: `size ${size}`, calls: [changed(call, { hex })] }];
}

/** The hints for a call, from its own events. */
export function hintsFor(call: Call, events: readonly ProbeEvent[]): Hint[] {
  const buffers = buffersOf(call);
  const copies = call.verb === 'ioctl' ? events.filter(({ type }) => type === 'userRead' || type === 'userWrite') : [];
  return [
    ...copies.flatMap((event) => copyHints(call, event)),
    ...textsIn(events).flatMap(([one, other]) =>
      buffers.flatMap((field) => [...textHints(field, [one, other]), ...textHints(field, [other, one])]),
    ),
    ...comparisonsIn(events).flatMap((comparison) => [
      ...numberHints(call, comparison),
      ...buffers.flatMap((field) => bufferHints(field, comparison)),
    ]),
  ];
}
