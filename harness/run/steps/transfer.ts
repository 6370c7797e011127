import { z } from 'zod';
import { maxBuffer } from '../../agent/protocol.js';
import type { Verb } from '../../spec/steps.js';
import { int64, integer, line } from '../../spec/values.js';
import type { Action } from '../action.js';
import { bytesShape, callAction, countOf, errno, findDescriptor } from './call.js';

const at = (offset: bigint | undefined): string => (offset === undefined ? '' : ` at ${offset}`);

const readSchema = z.strictObject({ fd: line, count: integer(0, maxBuffer), offset: int64.optional() });

/** `read: { fd, count, offset }`. */
export const read: Verb<Action> = (source) => {
  const [value, slot] = [source.value(readSchema), findDescriptor(source)];
  const expect = source.expect(() => ({ errno, ret: source.matchers.integer, data: source.matchers.text }));
  if (!value || slot === undefined || !expect) return undefined;
  const { fd, count, offset } = value;
  const ints = [slot, count, offset !== undefined, offset ?? 0];
  return callAction({
    summary: `read ${countOf(count)} from ${fd}${at(offset)}`,
    send: { op: 'read', ints },
    expect,
    guarded: count,
  });
};

const writeSchema = z
  .strictObject({ fd: line, ...bytesShape, offset: int64.optional() })
  .refine(({ data, hex }) => (data === undefined) !== (hex === undefined), 'takes either "data" or "hex"');

/** `write: { fd, data | hex, offset }`. */
export const write: Verb<Action> = (source) => {
  const [value, slot] = [source.value(writeSchema), findDescriptor(source)];
  const expect = source.expect(() => ({ errno, ret: source.matchers.integer }));
  if (!value || slot === undefined || !expect) return undefined;
  const { fd, offset } = value;
  const bytes = (value.data ?? value.hex) as Buffer;
  const ints = [slot, offset !== undefined, offset ?? 0];
  return callAction({
    summary: `write ${countOf(bytes.length)} to ${fd}${at(offset)}`,
    send: { op: 'write', ints, data: [bytes] },
    expect,
  });
};
