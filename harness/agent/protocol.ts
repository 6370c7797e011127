// The host's copy of guest/agent/protocol.h, which describes each op.

export const protocolVersion = 1;

export const ops = {
  hello: 1,
  idle: 2,
  sync: 3,
  tasks: 4,
  release: 5,
  reset: 6,
  put: 7,
  get: 8,
  spawn: 9,
  pin: 10,
  arrive: 11,
  leave: 12,
  run: 13,
  open: 14,
  read: 15,
  write: 16,
  lseek: 17,
  ioctl: 18,
  poll: 19,
  close: 20,
  load: 21,
  unload: 22,
  list: 23,
  fifo: 24,
  fetch: 25,
  repeat: 26,
  log: 64,
  output: 65,
  died: 66,
} as const;

export const listings = { types: 0, modes: 1, written: 2 } as const;

export const lanes = { admin: 0, test: 1, firstThread: 2, count: 16, router: 255 } as const;

/** The most that one call reads or writes, and that is kept of a command's stdout or stderr. */
export const maxBuffer = 8 * 2 ** 20;

/** How many descriptors a test can name. */
export const slotCount = 256;

export interface AgentFrame {
  op: number;
  lane: number;
  id: number;
  ints: bigint[];
  data: Buffer;
}

const magic = 0x6b;
const headerSize = 12;
const maxInts = 8;
const maxData = maxBuffer + 8192;

/** The stream holds something that is not a frame. */
export class ProtocolError extends Error {}

export function encodeFrame({ op, lane, id, ints, data }: AgentFrame): Buffer {
  if (ints.length > maxInts || data.length > maxData) throw new RangeError('a frame is too large');
  const head = Buffer.alloc(headerSize + ints.length * 8);
  head.set([magic, op, lane, ints.length]);
  head.writeUInt32LE(id, 4);
  head.writeUInt32LE(data.length, 8);
  for (const [index, value] of ints.entries()) head.writeBigInt64LE(value, headerSize + index * 8);
  return Buffer.concat([head, data]);
}

/** Finds the frames in a byte stream, however it was cut up. */
export class FrameDecoder {
  #chunks: Buffer[] = [];
  #size = 0;
  #needed = headerSize;

  *push(chunk: Buffer): Generator<AgentFrame> {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    while (this.#size >= this.#needed) {
      const bytes = this.#chunks.length === 1 ? (this.#chunks[0] as Buffer) : Buffer.concat(this.#chunks);
      this.#chunks = [bytes];
      const [count, size] = [bytes.readUInt8(3), bytes.readUInt32LE(8)];
      if (bytes[0] !== magic || count > maxInts || size > maxData) {
        throw new ProtocolError(`expected a frame, and got ${JSON.stringify(bytes.toString('latin1', 0, 40))}`);
      }
      const dataStart = headerSize + count * 8;
      const end = dataStart + size;
      this.#needed = end;
      if (bytes.length < end) return;
      this.#chunks = [bytes.subarray(end)];
      this.#size -= end;
      this.#needed = headerSize;
      yield {
        op: bytes.readUInt8(1),
        lane: bytes.readUInt8(2),
        id: bytes.readUInt32LE(4),
        ints: Array.from({ length: count }, (_, index) => bytes.readBigInt64LE(headerSize + index * 8)),
        data: bytes.subarray(dataStart, end),
      };
    }
  }
}
