import { closeSync, openSync, readSync } from 'node:fs';
import { type Architecture, allArchitectures, toolPrefix } from '../base/architecture.js';

/** The first page of a 64-bit ELF file, which holds its header and its program headers. */
function headers(file: string): Buffer | undefined {
  const page = Buffer.alloc(4096);
  try {
    const fd = openSync(file, 'r');
    try {
      readSync(fd, page);
    } finally {
      closeSync(fd);
    }
  } catch {
    return undefined;
  }
  return page.toString('latin1', 0, 5) === '\x7fELF\x02' ? page : undefined;
}

export const isElf = (file: string): boolean => headers(file) !== undefined;

const architectureIn = (page?: Buffer): Architecture | undefined =>
  allArchitectures.find(({ elfMachine }) => elfMachine === page?.readUInt16LE(18));

/** An executable is static if none of its program headers is PT_INTERP (3). */
export function isStaticFor(arch: Architecture, file: string): boolean {
  const page = headers(file);
  if (!page || architectureIn(page) !== arch) return false;
  const [start, size, count] = [Number(page.readBigUInt64LE(32)), page.readUInt16LE(54), page.readUInt16LE(56)];
  const types = Array.from({ length: count }, (_, index) => page[start + index * size]);
  return !types.includes(3);
}

/** Adds the cross prefix for a file's architecture to `addr2line`, `objdump` or another binutil. */
export function binutilFor(file: string, name: string): string {
  const arch = architectureIn(headers(file));
  return `${arch ? toolPrefix(arch) : ''}${name}`;
}
