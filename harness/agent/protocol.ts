// The host's copy of guest/agent/protocol.h, which describes each op.

export const protocolVersion = 4;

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
  syscall: 14,
  load: 15,
  unload: 16,
  list: 17,
  fetch: 18,
  repeat: 19,
  batch: 20,
  log: 64,
  output: 65,
  died: 66,
} as const;

export const argTypes = { int: 0, fd: 1, closedFd: 2, in: 3, out: 4, inOut: 5, pollFd: 6, timespec: 7 } as const;

export const compounds = { touch: -1, fork: -2, connect: -3, netlink: -4 } as const;

export const listings = { types: 0, modes: 1, written: 2 } as const;

export const workers = { admin: 0, test: 1, firstThread: 2, count: 16, router: 255 } as const;

/** The maximum size of one read or write, and of the stdout or stderr that is kept of a command. */
export const maxBuffer = 8 * 2 ** 20;

/** How many descriptors a test can name. */
export const slotCount = 256;

/** The slot of a descriptor that kernrig opens for itself. */
export const ownSlot = slotCount;

export interface AgentFrame {
  op: number;
  worker: number;
  id: number;
  ints: bigint[];
  data: Buffer;
}

const magic = 0x6b;
const headerSize = 12;
const maxInts = 22;
const maxData = maxBuffer + 8192;

/** The stream holds something that is not a frame. */
export class ProtocolError extends Error {}

export function encodeFrame({ op, worker, id, ints, data }: AgentFrame): Buffer {
  if (ints.length > maxInts || data.length > maxData) throw new RangeError('a frame is too large');
  const head = Buffer.alloc(headerSize + ints.length * 8);
  head.set([magic, op, worker, ints.length]);
  head.writeUInt32LE(id, 4);
  head.writeUInt32LE(data.length, 8);
  for (const [index, value] of ints.entries()) head.writeBigInt64LE(value, headerSize + index * 8);
  return Buffer.concat([head, data]);
}

/** Splits a byte stream into frames, wherever its chunks begin and end. */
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
        worker: bytes.readUInt8(2),
        id: bytes.readUInt32LE(4),
        ints: Array.from({ length: count }, (_, index) => bytes.readBigInt64LE(headerSize + index * 8)),
        data: bytes.subarray(dataStart, end),
      };
    }
  }
}
