import { constants } from 'node:fs';
import type { Request } from './connection.js';
import {
  closeCall,
  currentFolder,
  inOut,
  input,
  ioctlCall,
  openCall,
  pollCall,
  readCall,
  syscall,
  writeCall,
} from './syscall.js';

/** The system calls that workflows/shell asks for by name, with the slot as the first integer. */
const namedCalls = {
  open: (slot: number, [flags = 0]: number[], path: Buffer): Request => openCall(slot, `${path}`, flags),
  read: (slot: number, [count = 0]: number[]): Request => readCall(slot, count),
  write: (slot: number, _: number[], bytes: Buffer): Request => writeCall(slot, bytes),
  ioctl: (slot: number, [request = 0]: number[], bytes: Buffer): Request =>
    ioctlCall(slot, request, inOut(bytes.length, bytes)),
  poll: (slot: number, [events = 0, ms]: number[]): Request => pollCall(slot, events, ms),
  close: closeCall,
  fifo: (_: number, __: number[], path: Buffer): Request =>
    syscall({ x86_64: 259, arm64: 33 }, [currentFolder, input(path), constants.S_IFIFO | 0o600]),
};

/** Turns a request for one of `namedCalls` into a `syscall` request. */
export function resolveNamedCall(request: Request): Request {
  if (!(request.op in namedCalls)) return request;
  const [slot = 0, ...ints] = (request.ints ?? []).map(Number);
  return namedCalls[request.op as keyof typeof namedCalls](slot, ints, Buffer.from(request.data?.[0] ?? ''));
}
