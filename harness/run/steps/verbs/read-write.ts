import * as z from 'zod';
import { maxBuffer } from '../../../agent/protocol.js';
import { readCall, writeCall } from '../../../agent/syscall.js';
import { counted } from '../../../base/counted.js';
import { int64, integer, line } from '../../../spec/yaml/values.js';
import { bytesShape, descriptorVerb, wait } from '../call.js';

/** The end of a summary. */
function describePlace({ offset, address }: { offset?: bigint; address?: bigint }): string {
  const pointer = address === undefined ? '' : `, with the pointer 0x${BigInt.asUintN(64, address).toString(16)}`;
  return `${offset === undefined ? '' : ` at ${offset}`}${pointer}`;
}

const size = integer(0, maxBuffer);
const common = { fd: line, offset: int64.optional(), address: int64.optional(), wait };

export const read = descriptorVerb(
  z.strictObject({ ...common, count: size }),
  (value, slot) => ({
    summary: `read ${counted(value.count, 'byte')} from ${value.fd}${describePlace(value)}`,
    request: () => readCall(slot, value.count, value),
  }),
  ({ text }) => ({ data: text }),
);

const writeSchema = z
  .strictObject({ ...common, ...bytesShape, count: size.optional() })
  .refine(({ data, hex, address }) => address !== undefined || !data !== !hex, 'takes either "data" or "hex"')
  .refine(
    ({ data, hex, address, count }) => address === undefined || (!data && !hex && count !== undefined),
    'takes a "count" with an "address", and no bytes',
  )
  .refine(({ data, hex, count }) => !count || (data ?? hex)?.length !== 0, 'has no bytes to repeat up to its "count"');

export const write = descriptorVerb(writeSchema, (value, slot) => {
  const { fd, count } = value;
  const bytes = value.data ?? value.hex ?? Buffer.of(0);
  return {
    summary: `write ${counted(count ?? bytes.length, 'byte')} to ${fd}${describePlace(value)}`,
    writes: (count ?? bytes.length) === 0 || value.offset ? undefined : value.offset === 0n ? 'start' : 'position',
    // The buffer is allocated only when the step runs, because a suite may have thousands of these steps.
    request: () => writeCall(slot, count === undefined ? bytes : Buffer.alloc(count, bytes), value),
  };
});
