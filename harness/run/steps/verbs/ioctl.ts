import * as z from 'zod';
import { maxBuffer } from '../../../agent/protocol.js';
import { inOut, ioctlCall, keptBytes, type Link } from '../../../agent/syscall.js';
import type { Verb } from '../../../spec/suite/steps.js';
import { suggest } from '../../../spec/yaml/problems.js';
import { forms } from '../../../spec/yaml/schema.js';
import { int64, integer, line } from '../../../spec/yaml/values.js';
import type { Action } from '../../engine/action.js';
import { bytesShape, declareDescriptor, descriptorVerb, wait } from '../call.js';

const offset = integer(0, maxBuffer);
const earlierShape = { at: integer(0, keptBytes - 8).optional(), size: integer(1, 8).optional() };
const earlier = z.strictObject({ from: line, ...earlierShape });
type Earlier = z.output<typeof earlier>;

const field = z
  .strictObject({ pointer: offset.optional(), from: line.optional(), ...earlierShape })
  .refine(
    ({ pointer, from, at, size }) => (pointer === undefined ? from !== undefined : (from ?? at ?? size) === undefined),
    'takes either a "pointer" or a "from"',
  );

const schema = z
  .strictObject({
    fd: line,
    request: integer(0, 2 ** 32 - 1),
    arg: forms<bigint | Earlier>({ string: int64, object: earlier }).optional(),
    ...bytesShape,
    size: offset.optional(),
    fields: z.record(z.string().regex(/^(0x[\da-f]+|\d+)$/i, 'must be an offset in the buffer'), field).default({}),
    as: line.optional(),
    wait,
  })
  .refine(({ data, hex }) => !(data && hex), 'takes either "data" or "hex"')
  .refine(
    ({ arg, data, hex, size }) => arg === undefined || (data ?? hex ?? size) === undefined,
    'takes either an integer "arg" or a buffer',
  )
  .refine(({ data, hex, size = maxBuffer }) => ((data ?? hex)?.length ?? 0) <= size, 'has more bytes than its "size"');

/** Returns the links for `arg` and `fields`, or the mistake in them. `names` are those that earlier steps gave. */
function linksOf({ arg, fields }: z.output<typeof schema>, bufferSize: number, names: string[]): Link[] | string {
  const given: [number, z.output<typeof field>][] = Object.entries(fields).map(([at, it]) => [Number(at), it]);
  const links: Link[] = [];
  for (const [at, it] of typeof arg === 'object' ? [[-1, arg] as (typeof given)[number], ...given] : given) {
    const { pointer, from = '', size = pointer === undefined ? 4 : 8 } = it;
    if (at >= 0 && Math.max(at + size, pointer ?? 0) > bufferSize)
      return `the field at ${at} does not fit a buffer of ${bufferSize} bytes; raise "size"`;
    if (pointer === undefined && !names.includes(from))
      return `no ioctl before this has "as: ${from}"${suggest(from, names)}`;
    links.push({ at, size, slot: pointer === undefined ? names.indexOf(from) : -1, from: pointer ?? it.at ?? -1 });
  }
  return links;
}

/** The argument is the integer `arg`, or a buffer of `size` bytes that starts with `data` or `hex`. */
export const ioctl: Verb<Action> = (source) => {
  const known = source.scope.descriptors.length;
  const action = descriptorVerb(
    schema,
    (value, slot, expect) => {
      const { fd, request, arg = 0n, data, hex, size = (data ?? hex)?.length, wait } = value;
      if (expect.data && size === undefined) return 'to expect "data", give the ioctl a buffer: add "size"';
      const links = linksOf(value, size ?? 0, source.scope.descriptors.slice(0, known));
      if (typeof links === 'string') return links;
      const number = typeof arg === 'bigint' ? arg : 0;
      return {
        summary: `ioctl 0x${request.toString(16)} on ${fd}`,
        request: () =>
          ioctlCall(slot, request, size === undefined ? number : inOut(size, data ?? hex), { wait, links, keepIn }),
      };
    },
    ({ text }) => ({ data: text }),
  )(source);
  const keepIn = declareDescriptor(source);
  return keepIn === undefined ? undefined : action;
};
