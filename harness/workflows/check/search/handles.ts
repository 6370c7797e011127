import type { Reply } from '../../../agent/connection.js';
import { bytesOf } from './fields.js';
import { type Call, changed, type Program } from './program.js';

// Feeds what one ioctl returns into the next.

/** An ioctl after the calls that it needs, and the place of a value that it returned. Without `at`, that is its result. */
export interface Handle {
  program: Program;
  source: { from: string; at?: number; size: number };
}

const [mostOutputs, searchedBytes] = [3, 32];

/** The values that the last call of a program returned: its result, and the words of its buffer that it changed. */
export function handlesOf(program: Program, { ret, errno, data }: Reply): Handle[] {
  const call = program.at(-1) as Call;
  if (call.verb !== 'ioctl' || errno !== 0) return [];
  // A test can name only so many things.
  const from = `result${Number(call.value.request) % 16}`;
  const named = [...program.slice(0, -1), changed(call, { as: from })];
  const sent = bytesOf(call.value.hex ?? '');
  const places: number[] = [];
  for (let at = 0; at + 4 <= Math.min(data.length, 256) && places.length < mostOutputs; at += 4)
    if (data.readUInt32LE(at) !== sent.readUInt32LE(at) && !Object.hasOwn(call.value.fields ?? {}, at & ~7))
      places.push(at);
  const wide = (at: number): boolean => at % 8 === 0 && places.includes(at + 4);
  const sources = places.flatMap((at) => [4, ...(wide(at) ? [8] : [])].map((size) => ({ from, at, size })));
  return [...(ret > 0n ? [{ from, size: 4 }] : []), ...sources].map((source) => ({ program: named, source }));
}

/** An ioctl with a handle in each place that may take one. */
export function takingHandle(call: Call, { source }: Handle): Call[] {
  const needing = { ...call, needs: [...new Set([...(call.needs ?? []), source.from])] };
  const size = Math.min(bytesOf(call.value.hex ?? '').length, searchedBytes);
  const places = Array.from({ length: Math.floor(size / source.size) }, (_, index) => index * source.size);
  return [
    changed(needing, { arg: source, hex: undefined, fields: undefined }),
    ...places.map((at) => changed(needing, { fields: { ...(call.value.fields as object), [at]: source } })),
  ];
}
