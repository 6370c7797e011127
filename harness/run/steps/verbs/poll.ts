import * as z from 'zod';
import { pollCall, syscallDetails } from '../../../agent/syscall.js';
import { oneOrMore } from '../../../spec/yaml/schema.js';
import { choice, delay, line } from '../../../spec/yaml/values.js';
import { descriptorVerb } from '../call.js';

const bits = { in: 0x1, pri: 0x2, out: 0x4, err: 0x8, hup: 0x10, nval: 0x20, rdnorm: 0x40, wrnorm: 0x100 };
const names = Object.keys(bits) as (keyof typeof bits)[];

const mask = oneOrMore(choice(names, 'POLL')).transform((events) =>
  events.reduce((all, event) => all | bits[event], 0),
);
const show = (events: number): string => `[${names.filter((name) => events & bits[name]).join(', ')}]`;

const schema = z.strictObject({ fd: line, events: mask.default(bits.in), wait: delay.optional() });

export const poll = descriptorVerb(
  schema,
  ({ fd, events, wait }, slot, expect) => ({
    summary: `poll ${fd} for ${show(events)}`,
    request: () => pollCall(slot, events, wait && Math.ceil(wait)),
    check({ extra }) {
      const { revents } = syscallDetails(extra);
      const expected = expect.revents ?? revents;
      return revents === expected ? undefined : `revents is ${show(revents)}, expected ${show(expected)}`;
    },
  }),
  () => ({ revents: mask }),
);
