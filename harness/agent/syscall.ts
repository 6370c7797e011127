import type { architectures } from '../base/architecture.js';
import type { Request } from './connection.js';
import { argTypes, compounds, ownSlot } from './protocol.js';

// Builds the requests that guest/agent/syscall.c serves.

/** An argument that the agent has to prepare. See `enum arg_type` in guest/agent/protocol.h. */
interface TypedArgument {
  type: keyof typeof argTypes;
  value: bigint | number;
  length?: number;
  bytes?: Buffer;
}

type Argument = bigint | number | TypedArgument;

/** The descriptor in a slot. An empty slot makes the call fail with EBADF. */
export const descriptor = (slot: number): Argument => ({ type: 'fd', value: slot });

/** A pointer to bytes that the kernel only reads. A NUL follows them. */
export const input = (bytes: Buffer | string): Argument => ({
  type: 'in',
  value: 0,
  bytes: typeof bytes === 'string' ? Buffer.from(bytes) : bytes,
});

/** A pointer to `size` zeroes and a guard. The reply's `data` has as many of the bytes as the call returned. */
export const output = (size: number): Argument => ({ type: 'out', value: size });

/** A pointer to `bytes`, padded with zeroes to `size`, and a guard. The reply's `data` has all `size` bytes. */
export const inOut = (size: number, bytes: Buffer = Buffer.alloc(0)): Argument => ({
  type: 'inOut',
  value: size,
  bytes,
});

/** A value that the agent fills in. See `struct link` in guest/agent/links.c. */
export type Link = Record<'at' | 'size' | 'slot' | 'from', number>;

/** How much of its buffer a call with `keepIn` leaves for later links. */
export const keptBytes = 1024;

interface SyscallOptions {
  /** A signal interrupts the call after this many milliseconds. The default, 0, means never. */
  wait?: number;
  /** For a call that returns a descriptor: the slot to store it in, or -1 for none. */
  resultSlot?: number;
  /** For a call that may return anything: the slot that keeps its result and its buffer, or -1 for none. */
  keepIn?: number;
  links?: Link[];
}

const [returnsNoDescriptor, keepResult] = [-2, ownSlot + 1];

/** A system call with up to six arguments. Its numbers are in each architecture's <asm/unistd.h>. */
export function syscall(
  numbers: Record<keyof typeof architectures, number>,
  args: Argument[],
  {
    wait = 0,
    keepIn = -1,
    resultSlot = keepIn < 0 ? returnsNoDescriptor : keepResult + keepIn,
    links = [],
  }: SyscallOptions = {},
): Request {
  const ints: (bigint | number)[] = [numbers.x86_64, numbers.arm64, wait, resultSlot];
  const data: Buffer[] = [];
  for (const arg of args) {
    if (typeof arg === 'object') {
      ints.push(argTypes[arg.type], arg.value, arg.bytes?.length ?? arg.length ?? 0);
      if (arg.bytes) data.push(arg.bytes);
    } else ints.push(argTypes.int, arg, 0);
  }
  const words = links.flatMap(({ at, size, slot, from }) => [at, size, slot, from].map(BigInt));
  if (words.length > 0) data.push(Buffer.from(BigInt64Array.from(words).buffer));
  return { op: 'syscall', ints, data };
}

/** One of the operations of guest/agent/compound.c. */
export const compoundCall = (name: keyof typeof compounds, args: Argument[], options?: SyscallOptions): Request =>
  syscall({ x86_64: compounds[name], arm64: compounds[name] }, args, options);

type SyscallDetails = Record<'revents' | 'major' | 'minor' | 'overrun' | 'bufferSize', number>;

/** Decodes a reply's `extra`. The kernel wrote `overrun` bytes past a buffer of `bufferSize` bytes. */
export function syscallDetails([detail = 0n, overrun = 0n, size = 0n]: bigint[]): SyscallDetails {
  const [major, low] = [Number(detail >> 32n), Number(BigInt.asUintN(32, detail))];
  return { revents: low, major, minor: low, overrun: Number(overrun), bufferSize: Number(size) };
}

// The calls below are shared by the verbs and by `kernrig shell`.

/** AT_FDCWD. */
export const currentFolder = -100;
const closeOnExec = 0o2000000;

export const openCall = (slot: number, path: string, flags: number, wait?: number): Request =>
  syscall({ x86_64: 257, arm64: 56 }, [currentFolder, input(path), flags | closeOnExec, 0o644], {
    wait,
    resultSlot: slot,
  });

export const closeCall = (slot: number): Request =>
  syscall({ x86_64: 3, arm64: 57 }, [{ type: 'closedFd', value: slot }]);

interface TransferOptions {
  /** Makes the call a pread() or a pwrite(). */
  offset?: bigint;
  /** A raw pointer to pass instead of a buffer. */
  address?: bigint;
  wait?: number;
}

export function readCall(slot: number, count: number, { offset, address, wait }: TransferOptions = {}): Request {
  const numbers = offset === undefined ? { x86_64: 0, arm64: 63 } : { x86_64: 17, arm64: 67 };
  return syscall(numbers, [descriptor(slot), address ?? output(count), count, offset ?? 0], { wait });
}

export function writeCall(slot: number, bytes: Buffer, { offset, address, wait }: TransferOptions = {}): Request {
  const numbers = offset === undefined ? { x86_64: 1, arm64: 64 } : { x86_64: 18, arm64: 68 };
  return syscall(numbers, [descriptor(slot), address ?? input(bytes), bytes.length, offset ?? 0], { wait });
}

export const ioctlCall = (slot: number, request: number, arg: Argument, options?: SyscallOptions): Request =>
  syscall({ x86_64: 16, arm64: 29 }, [descriptor(slot), request, arg], options);

/** Uses ppoll(), because arm64 has no poll(). Without `ms` it waits for ever. */
export const pollCall = (slot: number, events: number, ms?: number): Request =>
  syscall({ x86_64: 271, arm64: 73 }, [
    { type: 'pollFd', value: slot, length: events },
    1,
    ms === undefined ? 0 : { type: 'timespec', value: ms },
  ]);

export const mkfifoCall = (path: string): Request =>
  syscall({ x86_64: 259, arm64: 33 }, [currentFolder, input(path), 0o10600]);

export const chmodCall = (path: string, mode: number): Request =>
  syscall({ x86_64: 268, arm64: 53 }, [currentFolder, input(path), mode]);

// The calls below set up a guest's root.

export const chdirCall = (path: string): Request => syscall({ x86_64: 80, arm64: 49 }, [input(path)]);

export const chrootCall = (path: string): Request => syscall({ x86_64: 161, arm64: 51 }, [input(path)]);

export const mountFlags = { readOnly: 1, remount: 32, bind: 4096, move: 8192 } as const;

export const mountCall = (source: string, target: string, type: string, flags: number, options = ''): Request =>
  syscall({ x86_64: 165, arm64: 40 }, [input(source), input(target), input(type), flags, input(options)]);

export const unmountCall = (path: string): Request => syscall({ x86_64: 166, arm64: 39 }, [input(path), 0]);
