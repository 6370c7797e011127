import { groupBy } from '../../../base/group-by.js';
import { readConstants, readSymbolTable } from '../../../findings/source/binutils.js';
import { filledIn } from './hints.js';

const [mostWords, fewestRequests] = [256, 12];

/** The short strings in a module that a user might have to write, such as the names of modes and mount options. */
export async function wordsIn(file: string): Promise<Buffer[]> {
  const { functions, variables } = await readSymbolTable(file);
  const names = new Set([...functions.keys(), ...variables.map(({ name }) => name)]);
  const strings = new Set((await readConstants(file)).toString('latin1').split('\0'));
  const words = [...strings].filter((it) => /^[a-z][\w=%,:+-]{0,23}$/i.test(it) && !names.has(it));
  return words.slice(0, mostWords).map((word) => Buffer.from(filledIn(word)));
}

/**
 * A subsystem such as V4L2 decodes ioctls for its drivers, so their own code never compares the numbers. It keeps them
 * in a table, which shows among its constants as many words with the same type.
 */
export async function requestsIn(file: string): Promise<number[]> {
  const bytes = await readConstants(file);
  const words = Array.from({ length: bytes.length >> 2 }, (_, index) => bytes.readUInt32LE(index * 4));
  const sizeOf = (word: number): number => (word >>> 16) & 0x3fff;
  const likely = new Set(words.filter((word) => word >>> 30 !== 0 && sizeOf(word) > 0 && sizeOf(word) <= 1024));
  const byType = groupBy([...likely], (word) => (word >>> 8) & 0xff);
  return [...byType].flatMap(([type, all]) => (all.length >= fewestRequests && type > 32 && type < 127 ? all : []));
}
