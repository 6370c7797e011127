import * as z from 'zod';
import type { Verb } from '../../spec/suite/steps.js';
import { oneOrMore } from '../../spec/yaml/schema.js';
import { choice, delay, line } from '../../spec/yaml/values.js';
import type { Action } from '../engine/action.js';
import { callAction, errno, findDescriptor } from './call.js';

const bits = { in: 0x1, pri: 0x2, out: 0x4, err: 0x8, hup: 0x10, nval: 0x20, rdnorm: 0x40, wrnorm: 0x100 };
const names = Object.keys(bits) as (keyof typeof bits)[];

const mask = oneOrMore(choice(names, 'POLL')).transform((events) =>
  events.reduce((all, event) => all | bits[event], 0),
);
const show = (events: number): string => `[${names.filter((name) => events & bits[name]).join(', ')}]`;

const schema = z.strictObject({ fd: line, events: mask.default(bits.in), wait: delay.optional() });

/** `poll: { fd, events, wait }`. */
export const poll: Verb<Action> = (source) => {
  const [value, slot] = [source.value(schema), findDescriptor(source)];
  const expect = source.expect(() => ({ errno, ret: source.matchers.integer, revents: mask }));
  if (!value || slot === undefined || !expect) return undefined;
  const { fd, events, wait = -1 } = value;
  return callAction({
    summary: `poll ${fd} for ${show(events)}`,
    send: { request: () => ({ op: 'poll', ints: [slot, events, Math.ceil(wait)] }) },
    expect,
    check({ extra }) {
      const [actual, { revents = actual }] = [Number(extra[0]), expect];
      return actual === revents ? undefined : `revents is ${show(actual)}, expected ${show(revents)}`;
    },
  });
};
