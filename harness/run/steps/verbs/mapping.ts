import * as z from 'zod';
import { maxBuffer } from '../../../agent/protocol.js';
import { compoundCall, descriptor, input, output, syscall } from '../../../agent/syscall.js';
import { counted } from '../../../base/counted.js';
import type { Verb } from '../../../spec/suite/steps.js';
import { oneOrMore } from '../../../spec/yaml/schema.js';
import { boolean, choice, int64, integer, line } from '../../../spec/yaml/values.js';
import { checkMappings } from '../../detectors/mappings.js';
import type { Action } from '../../engine/action.js';
import { bytesShape, callVerb, declareDescriptor, descriptorVerb, findDescriptor, wait } from '../call.js';

// The verbs that map a descriptor and use the mapping.

/** Each name has a range of addresses to itself, so that a touch outside a mapping cannot reach the agent's memory. */
const room = 2 ** 28;
const addressOf = (slot: number): number => 2 ** 38 + slot * 2 * room;

const extent = integer(0, room);
const protections = { read: 1, write: 2, exec: 4, none: 0 };
const [shared, copyOnWrite, fixed] = [0x1, 0x2, 0x10];

const mmapSchema = z.strictObject({
  fd: line,
  length: extent,
  offset: int64.default(0n),
  prot: oneOrMore(choice(Object.keys(protections) as (keyof typeof protections)[], 'PROT_')).default(['read', 'write']),
  private: boolean.default(false),
  as: line,
  wait,
});

export const mmap: Verb<Action> = (source) => {
  const action = descriptorVerb(mmapSchema, ({ fd, length, offset, prot, wait, ...rest }, slot) => {
    const bits = prot.reduce((all, name) => all | protections[name], 0);
    const flags = fixed | (rest.private ? copyOnWrite : shared);
    return {
      summary: `mmap ${counted(length, 'byte')} of ${fd}${offset ? ` at ${offset}` : ''}`,
      detect: checkMappings,
      request: () =>
        syscall({ x86_64: 9, arm64: 222 }, [addressOf(place ?? 0), length, bits, flags, descriptor(slot), offset], {
          wait,
        }),
    };
  })(source);
  const place = declareDescriptor(source);
  return place === undefined ? undefined : action;
};

const touchSchema = z
  .strictObject({ map: line, offset: extent.default(0), count: integer(1, maxBuffer).optional(), ...bytesShape, wait })
  .refine(({ data, hex, count }) => [data, hex, count].filter(Boolean).length < 2, 'takes "count", "data" or "hex"');

/** Reads `count` bytes of a mapping, or writes some. SIGBUS and SIGSEGV become EFAULT. */
export const touch = callVerb(
  touchSchema,
  ({ map, offset, count = 1, data, hex, wait }, slot) => {
    const [bytes, address] = [data ?? hex, addressOf(slot) + offset];
    return {
      summary: `touch ${map} at ${offset}, to ${bytes ? 'write' : 'read'} ${counted(bytes?.length ?? count, 'byte')}`,
      detect: checkMappings,
      request: () =>
        compoundCall('touch', bytes ? [address, input(bytes), bytes.length] : [output(count), address, count], {
          wait,
        }),
    };
  },
  { slotOf: (source) => findDescriptor(source, 'map'), moreExpected: ({ text }) => ({ data: text }) },
);

export const munmap = callVerb(
  z.strictObject({ map: line, offset: extent.default(0), length: extent.optional() }),
  ({ map, offset, length }, slot) => ({
    summary: `munmap ${length === undefined ? '' : `${counted(length, 'byte')} of `}${map}${offset ? ` at ${offset}` : ''}`,
    request: () => syscall({ x86_64: 11, arm64: 215 }, [addressOf(slot) + offset, length ?? room]),
  }),
  { slotOf: (source) => findDescriptor(source, 'map') },
);

/** Forks a child that exits at once, which copies and then drops every mapping and descriptor. */
export const fork = callVerb(z.strictObject({ wait }), ({ wait }) => ({
  summary: 'fork',
  request: () => compoundCall('fork', [], { wait }),
}));
