import * as z from 'zod';
import { maxBuffer } from '../../agent/protocol.js';
import type { Verb } from '../../spec/suite/steps.js';
import { int64, integer, line } from '../../spec/yaml/values.js';
import type { Action } from '../engine/action.js';
import { bytesShape, callAction, errno, findDescriptor, wait } from './call.js';

const schema = z
  .strictObject({
    fd: line,
    request: integer(0, 2 ** 32 - 1),
    arg: int64.optional(),
    ...bytesShape,
    size: integer(0, maxBuffer).optional(),
    wait,
  })
  .refine(({ data, hex }) => !(data && hex), 'takes either "data" or "hex"')
  .refine(
    ({ arg, data, hex, size }) => arg === undefined || (data ?? hex ?? size) === undefined,
    'takes either an integer "arg" or a buffer',
  )
  .refine(({ data, hex, size = maxBuffer }) => ((data ?? hex)?.length ?? 0) <= size, 'has more bytes than its "size"');

/** `ioctl: { fd, request }`, with an integer `arg` or a buffer of `size` bytes that starts with `data` or `hex`. */
export const ioctl: Verb<Action> = (source) => {
  const [value, slot] = [source.value(schema), findDescriptor(source)];
  const expect = source.expect(() => ({ errno, ret: source.matchers.integer, data: source.matchers.text }));
  if (!value || slot === undefined || !expect) return undefined;
  const { fd, request, arg = 0n } = value;
  const bytes = value.data ?? value.hex;
  const size = value.size ?? bytes?.length;
  if (expect.data && size === undefined)
    return source.problems.add(source.node.at, 'to expect "data", give the ioctl a buffer: add "size"');
  return callAction({
    summary: `ioctl 0x${request.toString(16)} on ${fd}`,
    send: { request: () => ({ op: 'ioctl', ints: [slot, request, arg, size ?? -1, value.wait], data: [bytes ?? ''] }) },
    expect,
    guarded: size,
  });
};
