import * as z from 'zod';
import { maxBuffer } from '../../../agent/protocol.js';
import { inOut, ioctlCall } from '../../../agent/syscall.js';
import { int64, integer, line } from '../../../spec/yaml/values.js';
import { bytesShape, descriptorVerb, wait } from '../call.js';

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

/** The argument is the integer `arg`, or a buffer of `size` bytes that starts with `data` or `hex`. */
export const ioctl = descriptorVerb(
  schema,
  ({ fd, request, arg = 0n, data, hex, size = (data ?? hex)?.length, wait }, slot, expect) => {
    if (expect.data && size === undefined) return 'to expect "data", give the ioctl a buffer: add "size"';
    return {
      summary: `ioctl 0x${request.toString(16)} on ${fd}`,
      request: () => ioctlCall(slot, request, size === undefined ? arg : inOut(size, data ?? hex), wait),
    };
  },
  ({ text }) => ({ data: text }),
);
