import * as z from 'zod';
import { maxBuffer } from '../../agent/protocol.js';
import type { Verb } from '../../spec/suite/steps.js';
import { int64, integer, line } from '../../spec/yaml/values.js';
import type { Action } from '../engine/action.js';
import { bytesShape, callAction, countOf, errno, findDescriptor, wait } from './call.js';

const at = (offset: bigint | undefined): string => (offset === undefined ? '' : ` at ${offset}`);

const pointing = (address: bigint | undefined): string =>
  address === undefined ? '' : `, with the pointer 0x${BigInt.asUintN(64, address).toString(16)}`;

const size = integer(0, maxBuffer);
const common = { fd: line, offset: int64.optional(), address: int64.optional(), wait };

const readSchema = z.strictObject({ ...common, count: size });

/** `read: { fd, count, offset, address, wait }`. */
export const read: Verb<Action> = (source) => {
  const [value, slot] = [source.value(readSchema), findDescriptor(source)];
  const expect = source.expect(() => ({ errno, ret: source.matchers.integer, data: source.matchers.text }));
  if (!value || slot === undefined || !expect) return undefined;
  const { fd, count, offset, address } = value;
  const ints = [slot, count, offset !== undefined, offset ?? 0, value.wait, address !== undefined, address ?? 0];
  return callAction({
    summary: `read ${countOf(count)} from ${fd}${at(offset)}${pointing(address)}`,
    send: { request: () => ({ op: 'read', ints }) },
    expect,
    guarded: count,
  });
};

const writeSchema = z
  .strictObject({ ...common, ...bytesShape, count: size.optional() })
  .refine(({ data, hex, address }) => address !== undefined || !data !== !hex, 'takes either "data" or "hex"')
  .refine(
    ({ data, hex, address, count }) => address === undefined || (!data && !hex && count !== undefined),
    'takes a "count" with an "address", and no bytes',
  )
  .refine(({ data, hex, count }) => !count || (data ?? hex)?.length !== 0, 'has no bytes to repeat up to its "count"');

/** `write: { fd, data | hex, count, offset, address, wait }`. */
export const write: Verb<Action> = (source) => {
  const [value, slot] = [source.value(writeSchema), findDescriptor(source)];
  const expect = source.expect(() => ({ errno, ret: source.matchers.integer }));
  if (!value || slot === undefined || !expect) return undefined;
  const { fd, count, offset, address } = value;
  const given = value.data ?? value.hex ?? Buffer.of(0);
  const ints = [slot, offset !== undefined, offset ?? 0, value.wait, address !== undefined, address ?? 0];
  return callAction({
    summary: `write ${countOf(count ?? given.length)} to ${fd}${at(offset)}${pointing(address)}`,
    // The bytes are made late, since a suite may hold thousands of these steps.
    send: { request: () => ({ op: 'write', ints, data: [count === undefined ? given : Buffer.alloc(count, given)] }) },
    expect,
  });
};
