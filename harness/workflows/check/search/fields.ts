import { type Call, changed } from './program.js';

// The parts of a call that the search may change.

export interface Field<Value> {
  name: string;
  value: Value;
  /** Returns undefined for a value that the verb does not take. */
  set(value: Value): Call | undefined;
}

export const mostBytes = 2 ** 16 + 8;

/** The highest value of each verb's numbers. A number with no limit has 64 bits and a sign. */
const limits: Record<string, Record<string, number | undefined>> = {
  read: { count: mostBytes, offset: undefined },
  write: { offset: undefined },
  lseek: { offset: undefined },
  ioctl: { request: 2 ** 32 - 1, arg: undefined },
  mmap: { length: 2 ** 26, offset: undefined },
  touch: { offset: 2 ** 26 + 2 ** 12 },
  munmap: { offset: 2 ** 26, length: 2 ** 26 },
};

/** JSON has no integers beyond 53 bits, and a suite reads a number from text anyway. */
export const storable = (value: bigint): number | string =>
  Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`;

export function numbersOf(call: Call): Field<bigint>[] {
  return Object.entries(limits[call.verb] ?? {}).flatMap(([name, limit]) => {
    const given = call.value[name];
    if (typeof given !== 'number' && typeof given !== 'string') return [];
    const set = (value: bigint): Call | undefined =>
      limit !== undefined && (value < 0n || value > limit)
        ? undefined
        : changed(call, { [name]: storable(BigInt.asIntN(64, value)) });
    return { name, value: BigInt.asUintN(64, BigInt(given)), set };
  });
}

export const bytesOf = (hex: unknown): Buffer => Buffer.from(`${hex}`, 'hex');

export function buffersOf(call: Call): Field<Buffer>[] {
  const { verb, value } = call;
  const field = (name: string, bytes: Buffer, change: (bytes: Buffer) => object | false): Field<Buffer> => ({
    name,
    value: bytes,
    set(next) {
      const changes = next.length <= mostBytes && change(next);
      return changes ? changed(call, changes) : undefined;
    },
  });
  if (verb === 'mount')
    return ['source', 'options'].map((name) =>
      field(name, Buffer.from(`${value[name] ?? ''}`), (it) => /^[!-~]{1,255}$/.test(`${it}`) && { [name]: `${it}` }),
    );
  const attributes = Object.entries(value.attributes ?? {}).map(([type, hex]) =>
    field(
      `attribute ${type}`,
      bytesOf(hex),
      (it) => it.length <= 4096 && { attributes: { ...(value.attributes as object), [type]: it.toString('hex') } },
    ),
  );
  if (value.hex === undefined) return attributes;
  // A shorter buffer would cut off the fields of an ioctl, and would only make the kernel overrun it.
  const shortest = verb === 'ioctl' ? bytesOf(value.hex).length : 0;
  return [
    ...attributes,
    field('hex', bytesOf(value.hex), (it) => it.length >= shortest && { hex: it.toString('hex') }),
  ];
}

/** Bytes among which each short run occurs once, so that a comparison shows where its operand came from. */
export const markerBytes = (size: number, from = 0): Buffer =>
  Buffer.from(
    Array.from({ length: size }, (_, index) => ((from + index) * 37 + 11 + ((from + index) >> 8) * 5) & 0xff),
  );

export const markers = { request: 0x9d5c7e3b, arg: '4123168604163287895', number: 1234567, word: 'kernrig' };

/** Points the eight bytes at `at` of an ioctl's buffer to new room at its end. */
export function withPointer(call: Call, at: number, size: number): Call | undefined {
  const bytes = bytesOf(call.value.hex);
  const pointer = Math.ceil(bytes.length / 8) * 8;
  const room = Math.min(Math.max(size, 256), 4096);
  if (at + 8 > bytes.length || pointer + room > mostBytes) return undefined;
  const hex = Buffer.concat([bytes, markerBytes(pointer + room - bytes.length, bytes.length)]).toString('hex');
  return changed(call, { hex, fields: { ...(call.value.fields as object), [at]: { pointer } } });
}

/** An ioctl with each kind of argument that it may want: a buffer of the size in its number, or an integer. */
export function argumentsFor(call: Call, request: number): Call[] {
  const { fd, wait } = call.value;
  const encoded = request >>> 30 === 0 ? 0 : (request >>> 16) & 0x3fff;
  const size = request === markers.request ? 256 : encoded || 256;
  const ones = Buffer.alloc(size, Buffer.of(1, 0, 0, 0));
  const buffers = [markerBytes(size), Buffer.alloc(size), ones].map((bytes) => ({ hex: bytes.toString('hex') }));
  return [...buffers, { arg: markers.arg }, { arg: 0 }, { arg: 1 }].map((arg) => ({
    ...call,
    needs: undefined,
    value: { fd, request, ...arg, wait },
  }));
}
