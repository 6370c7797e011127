import type { Reply } from '../../agent/connection.js';
import { errnoName, errnos } from '../../agent/errno.js';
import { isAttribute } from '../../run/detectors/misuse.js';
import type { CallResult } from './prober.js';

/** The result of a call, together with its arguments. */
interface Observation extends Reply {
  verb: string;
  path: string;
  /** The number of bytes that the call asked to read or write. */
  count: number;
  badPointer: boolean;
  letters: boolean;
  nonblocking: boolean;
  /** The previous call on the same descriptor. */
  previous?: Observation;
}

const transfers = ({ verb }: Observation): boolean => verb === 'read' || verb === 'write';
const isText = ({ data }: Observation): boolean => /^[\t\n -~]+\0*$/.test(data.toString('latin1'));

/** Behaviour that is odd but may be intended. Each rule fires once for each node and verb. */
const rules: ((it: Observation, earlier: Observation[]) => string | false)[] = [
  (it) =>
    transfers(it) &&
    it.ret > it.count &&
    (it.ret > 2 ** 32 - 4096 && it.ret < 2 ** 32
      ? `returns ${it.ret}, which is ${errnoName(2 ** 32 - Number(it.ret))} in an unsigned int`
      : 'returns more than its count, which programs take for the number of bytes'),
  (it) => it.badPointer && it.ret > 0 && 'succeeds with a bad pointer, where EFAULT is usual',
  (it) => it.badPointer && it.errno === errnos.EPERM && 'gives EPERM for a bad pointer, as "return -1" does',
  (it) => transfers(it) && it.nonblocking && it.errno === errnos.EINTR && 'waits in spite of O_NONBLOCK',
  (it) => it.errno >= 512 && `fails with ${it.errno}, a number that the kernel keeps to itself`,
  (it) =>
    it.verb === 'write' &&
    !isAttribute(it.path) &&
    it.previous?.verb === 'open' &&
    it.count > 0 &&
    it.ret === 0n &&
    !it.badPointer &&
    'returns 0, so a program that writes until all is written never ends',
  (it) =>
    it.verb === 'read' &&
    it.errno === errnos.EAGAIN &&
    it.previous?.verb === 'poll' &&
    it.previous.ret > 0 &&
    'gives EAGAIN right after poll found it ready; is there a .poll?',
  (it) =>
    it.verb === 'read' &&
    !/^\/(dev|tmp)\//.test(it.path) &&
    !isAttribute(it.path) &&
    it.count === 4096 &&
    it.ret < it.count &&
    isText(it) &&
    it.previous?.data.equals(it.data) === true &&
    'gives the same text again and no end of file, so cat never ends',
  (it) =>
    it.verb === 'read' && isAttribute(it.path) && isText(it) && it.data.includes(0) && 'gives text that ends in a NUL',
  (it, earlier) =>
    it.letters &&
    it.ret > 0 &&
    isAttribute(it.path) &&
    /^[-\d\s]+$/.test(`${earlier.find(({ verb, path }) => verb === 'read' && path === it.path)?.data}`) &&
    'accepts letters, though the file shows numbers',
];

export function adviceOn(answers: readonly CallResult[]): string[] {
  const advice = new Map<string, string>();
  const latest = new Map<unknown, Observation>();
  const earlier: Observation[] = [];
  for (const { call, reply } of answers) {
    const { verb, value, node: path } = call;
    if (verb === 'unload' && reply.errno === errnos.EBUSY)
      advice.set(verb, `${value} has no exit function, so it can never be unloaded`);
    // Only the fixed calls on nodes say who serves them, and only they follow the sequences that the rules expect.
    if (path === undefined || typeof value === 'string' || (verb !== 'open' && call.kernelServes !== false)) continue;
    const previous = latest.get(value.fd);
    const seen: Observation = {
      verb,
      path,
      count: Number(value.count ?? `${value.data}`.length),
      badPointer: value.address !== undefined,
      letters: value.data === 'A',
      nonblocking: previous?.nonblocking ?? `${value.flags}`.includes('nonblock'),
      ...reply,
      previous,
    };
    latest.set(value.fd ?? value.as, seen);
    for (const [index, rule] of rules.entries()) {
      const [key, text] = [`${index} ${verb} ${path}`, rule(seen, earlier)];
      if (text && !advice.has(key)) advice.set(key, `${verb} of ${path} ${text}`);
    }
    earlier.push(seen);
  }
  return [...advice.values()];
}
