import type { Request } from './connection.js';
import { compoundCall, input, output } from './syscall.js';

// Builds and reads netlink messages for guest/agent/compound.c.

export interface NetlinkMessage {
  /** The name of a generic family, or the number of a protocol. */
  family: string;
  /** The command of a generic family, or else the message's type. */
  command: number;
  dump?: boolean;
  /** The bytes between the headers and the attributes. */
  payload?: Buffer;
  attributes?: Record<string, Buffer>;
  wait?: number;
}

const [headerSize, genericHeaderSize, genericProtocol, roomForReplies] = [16, 4, 16, 2 ** 15];
const [requestFlag, dumpFlags] = [0x1, 0x300];
/** Lower types are netlink's own, such as the end of a dump. */
const firstFamilyType = 16;

const aligned = (size: number): number => (size + 3) & ~3;

function attribute([type, value]: [string, Buffer]): Buffer {
  const bytes = Buffer.alloc(4 + aligned(value.length));
  bytes.writeUInt16LE(4 + value.length);
  bytes.writeUInt16LE(Number(type), 2);
  value.copy(bytes, 4);
  return bytes;
}

export function netlinkCall({ family, command, dump, payload, attributes = {}, wait }: NetlinkMessage): Request {
  const isGeneric = !/^\d+$/.test(family);
  const message = Buffer.concat([
    Buffer.alloc(headerSize),
    isGeneric ? Buffer.of(command, 1, 0, 0) : Buffer.of(),
    payload ?? Buffer.of(),
    ...Object.entries(attributes).map(attribute),
  ]);
  message.writeUInt32LE(message.length);
  message.writeUInt16LE(command, 4);
  message.writeUInt16LE(requestFlag | (dump ? dumpFlags : 0), 6);
  const to = isGeneric ? [genericProtocol, input(family)] : [Number(family), input('')];
  return compoundCall('netlink', [...to, input(message), message.length, output(roomForReplies), roomForReplies], {
    wait,
  });
}

/** Splits a list of attributes by their types, without the flag for nesting. */
export function readAttributes(bytes: Buffer = Buffer.of()): Map<number, Buffer> {
  const all = new Map<number, Buffer>();
  for (let at = 0; at + 4 <= bytes.length; at += Math.max(aligned(bytes.readUInt16LE(at)), 4))
    all.set(bytes.readUInt16LE(at + 2) & 0x3fff, bytes.subarray(at + 4, at + bytes.readUInt16LE(at)));
  return all;
}

/** The attributes of each generic netlink message among some replies. */
export function readGenericReplies(bytes: Buffer): Map<number, Buffer>[] {
  const all: Map<number, Buffer>[] = [];
  for (let at = 0; at + headerSize <= bytes.length; at += Math.max(aligned(bytes.readUInt32LE(at)), headerSize))
    if (bytes.readUInt16LE(at + 4) >= firstFamilyType)
      all.push(readAttributes(bytes.subarray(at + headerSize + genericHeaderSize, at + bytes.readUInt32LE(at))));
  return all;
}
