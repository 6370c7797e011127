import { basename } from 'node:path';
import { errnos } from '../../../agent/errno.js';
import { errorCode } from '../../../base/errors.js';
import type { SharedFile, SharedFiles } from './shared-files.js';

// The reading half of the FUSE protocol, whose structures are in the kernel's <linux/fuse.h>. 9p would do the same job,
// but the kernels of many servers lack it. The requests come from a kernel under test, and are not trusted.

export const opcodes = { lookup: 1, getattr: 3, readlink: 5, read: 15, statfs: 17, init: 26, readdir: 28 } as const;

/** FORGET, INTERRUPT and BATCH_FORGET. */
const unanswered = [2, 36, 42];

const [requestHeaderSize, largestRequest, largestRead] = [40, 2 ** 17, 2 ** 20];

/** ASYNC_READ, PARALLEL_DIROPS, MAX_PAGES and CACHE_SYMLINKS. */
const features = (1 << 0) | (1 << 18) | (1 << 22) | (1 << 23);

/** The kernel may keep every answer for as long as a test can last. */
const validSeconds = 365 * 86_400;

type Field = [bytes: 2 | 4 | 8, value: number | bigint];

/** Packs fields in little-endian order, and pads them with zeroes to `size`. */
function struct(size: number, ...fields: Field[]): Buffer {
  const packed = Buffer.alloc(size + 8);
  let at = 0;
  for (const [bytes, value] of fields) {
    packed.writeBigUInt64LE(BigInt.asUintN(8 * bytes, BigInt(value)), at);
    at += bytes;
  }
  return packed.subarray(0, size);
}

const wide = (...values: (number | bigint)[]): Field[] => values.map((value) => [8, value]);
const narrow = (...values: (number | bigint)[]): Field[] => values.map((value) => [4, value]);

/** `struct fuse_attr`. */
function attributes(id: number, { stats, reason }: SharedFile): Field[] {
  const times = [stats.atimeNs, stats.mtimeNs, stats.ctimeNs].map((time) => (time < 0n ? 0n : time));
  const mode = stats.mode | (reason === 'passage' ? 0o555n : 0n);
  return [
    ...wide(id, stats.size, stats.blocks, ...times.map((time) => time / 1_000_000_000n)),
    ...narrow(...times.map((time) => time % 1_000_000_000n), mode, stats.nlink, stats.uid, stats.gid),
  ];
}

/** Answers the requests of one mount. */
export class FuseServer {
  /** The files that the kernel has heard of. A file's node id is its index plus one. */
  readonly #nodes: SharedFile[];
  readonly #ids = new Map<string, number>();
  readonly #listings = new Map<SharedFile, SharedFile[]>();

  constructor(private readonly files: SharedFiles) {
    this.#nodes = [files.root];
  }

  /** Turns a stream of requests into a stream of replies. It ends at the first request with an impossible length. */
  async *serve(requests: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let unread: Buffer = Buffer.alloc(0);
    for await (const chunk of requests) {
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= requestHeaderSize) {
        const size = unread.readUInt32LE();
        if (size < requestHeaderSize || size > largestRequest) return;
        if (unread.length < size) break;
        if (!unanswered.includes(unread.readUInt32LE(4))) yield this.#reply(unread.subarray(0, size));
        unread = unread.subarray(size);
      }
    }
  }

  #reply(request: Buffer): Buffer {
    let answer: Buffer | string;
    try {
      answer = this.#answer(request.readUInt32LE(4), Number(request.readBigUInt64LE(16)), request.subarray(40));
    } catch (error) {
      answer = errorCode(error) ?? 'EIO';
    }
    const [errno, body] = typeof answer === 'string' ? [errnos[answer] ?? errnos.EIO, Buffer.alloc(0)] : [0, answer];
    const header = struct(16, ...narrow(16 + body.length, -Number(errno)), ...wide(request.readBigUInt64LE(8)));
    return Buffer.concat([header, body]);
  }

  /** Returns the reply's body, or the name of an error. */
  #answer(opcode: number, id: number, body: Buffer): Buffer | string {
    if (opcode === opcodes.init) {
      const [readahead, offered] = [body.readUInt32LE(8), body.readUInt32LE(12)];
      return struct(64, ...narrow(7, 28, readahead, offered & features, 0, 4096, 1), [2, largestRead / 4096]);
    }
    const file = this.#nodes[id - 1];
    if (!file) return 'ESTALE';
    const range = (): [bigint, number] => [body.readBigUInt64LE(8), Math.min(body.readUInt32LE(16), largestRead)];
    switch (opcode) {
      case opcodes.lookup: {
        const found = this.files.find(file, body.toString('latin1', 0, body.indexOf(0)));
        // Node 0 lets the kernel remember that there is no such file.
        const node = found ? this.#idOf(found) : 0;
        const head = wide(node, 0, validSeconds, validSeconds, 0);
        return struct(128, ...head, ...(found ? attributes(node, found) : []));
      }
      case opcodes.getattr:
        return struct(104, ...wide(validSeconds, 0), ...attributes(id, file));
      case opcodes.readlink:
        return this.files.readLink(file);
      case opcodes.read:
        return this.files.read(file, ...range());
      case opcodes.readdir:
        return this.#entries(file, ...range());
      case opcodes.statfs:
        return struct(80, ...wide(0, 0, 0, 0, 0), ...narrow(4096, 255, 4096));
      default:
        // After this answer to OPEN and OPENDIR, the kernel opens files without asking.
        return 'ENOSYS';
    }
  }

  #idOf(file: SharedFile): number {
    const id = this.#ids.get(file.path) ?? this.#nodes.length + 1;
    this.#ids.set(file.path, id);
    this.#nodes[id - 1] = file;
    return id;
  }

  /** As many of a folder's `struct fuse_dirent` as fit in `size` bytes. Each has the offset of the next. */
  #entries(folder: SharedFile, offset: bigint, size: number): Buffer {
    const listed = this.#listings.get(folder) ?? this.files.list(folder);
    this.#listings.set(folder, listed);
    const all = [folder, folder, ...listed];
    const entries: Buffer[] = [];
    for (let index = Number(offset), room = size; index < all.length; index++) {
      const file = all[index] as SharedFile;
      const name = ['.', '..'][index] ?? basename(file.path);
      const type = (file.stats.mode >> 12n) & 15n;
      const entry = struct(
        (24 + name.length + 7) & ~7,
        ...wide(this.#idOf(file), index + 1),
        ...narrow(name.length, type),
      );
      entry.write(name, 24, 'latin1');
      room -= entry.length;
      if (room < 0) break;
      entries.push(entry);
    }
    return Buffer.concat(entries);
  }
}
