import * as z from 'zod';
import { netlinkCall } from '../../../agent/netlink.js';
import { compoundCall } from '../../../agent/syscall.js';
import { boolean, choice, hexBytes, integer, line } from '../../../spec/yaml/values.js';
import { bytesShape, callVerb, declareDescriptor, wait } from '../call.js';

const socketTypes = { tcp: 1, udp: 2 };

/** Connects to a port on the guest's own loopback. The socket is a descriptor like any other. */
export const connect = callVerb(
  z.strictObject({ port: integer(1, 65535), protocol: choice(['tcp', 'udp']).default('tcp'), as: line, wait }),
  ({ port, protocol, wait }, slot) => ({
    summary: `connect to ${protocol} port ${port}`,
    request: () => compoundCall('connect', [socketTypes[protocol], port], { wait, resultSlot: slot }),
  }),
  { slotOf: declareDescriptor },
);

const longest = 2 ** 16 - 5;
const netlinkSchema = z
  .strictObject({
    family: line.refine((name) => Buffer.byteLength(name) < 16, 'is longer than the name of any family'),
    command: integer(0, 2 ** 16 - 1).default(0),
    dump: boolean.default(false),
    ...bytesShape,
    attributes: z
      .record(
        z.string().regex(/^\d+$/, 'must be the number of an attribute'),
        hexBytes.refine(({ length }) => length <= longest, `is longer than ${longest} bytes`),
      )
      .refine((all) => Object.keys(all).every((type) => Number(type) < 2 ** 16), 'has a number above 65535')
      .default({}),
    wait,
  })
  .refine(({ data, hex }) => !(data && hex), 'takes either "data" or "hex"')
  .refine(({ family, command }) => /^\d+$/.test(family) || command < 256, 'has a command above 255');

/** Sends one message to a generic netlink family, or to a protocol by its number. The data are the replies. */
export const netlink = callVerb(
  netlinkSchema,
  ({ data, hex, ...message }) => ({
    summary: `netlink command ${message.command} of ${message.family}`,
    request: () => netlinkCall({ ...message, payload: data ?? hex }),
  }),
  { moreExpected: ({ text }) => ({ data: text }) },
);
