import * as z from 'zod';
import type { Reply, Request } from '../../agent/connection.js';
import { errnoName, errnos } from '../../agent/errno.js';
import { maxBuffer, slotCount } from '../../agent/protocol.js';
import type { AcceptedReplies } from '../../agent/repeat.js';
import { syscallDetails } from '../../agent/syscall.js';
import { counted } from '../../base/counted.js';
import { InvalidValue } from '../../base/errors.js';
import type { Matcher } from '../../spec/suite/matcher.js';
import type { StepSource, Verb } from '../../spec/suite/steps.js';
import { child } from '../../spec/yaml/document.js';
import { suggest } from '../../spec/yaml/problems.js';
import { scalar } from '../../spec/yaml/schema.js';
import { duration, hexBytes } from '../../spec/yaml/values.js';
import { reportEmptyStore, reportOverrun } from '../detectors/misuse.js';
import { type Action, failure, type RepeatableCall, type StepContext } from '../engine/action.js';
import { firstMismatch } from './match.js';

// The shared parts of the verbs that make one system call.

/** Parses an errno's name, in either case and with an optional minus. `0` is success, and `any` includes success. */
export const errno = scalar((text): number | 'any' => {
  const name = text.replace(/^-/, '').toUpperCase();
  if (name === 'ANY') return 'any';
  if (/^(0|[1-9]\d{0,3})$/.test(name)) return Number(name);
  if (!Object.hasOwn(errnos, name)) throw new InvalidValue(`cannot be "${text}"${suggest(name, Object.keys(errnos))}`);
  return errnos[name] as number;
});

/** The milliseconds after which a signal interrupts the call. 0 means never. */
export const wait = duration.transform(Math.ceil).default(0);

const notTooLarge = (bytes: Buffer): boolean => bytes.length <= maxBuffer;

/** The two keys that specify bytes. */
export const bytesShape = {
  data: z
    .string()
    .transform((text) => Buffer.from(text))
    .refine(notTooLarge, 'is longer than 8 MiB')
    .optional(),
  hex: hexBytes.optional(),
};

/**
 * Assigns a slot to the name in `as`. This happens even for an invalid step, so that later steps report no errors.
 */
export function declareDescriptor({ node, scope, problems }: StepSource<Action>): number | undefined {
  const name = child(node, 'as');
  if (name?.kind !== 'text') return -1;
  if (!scope.descriptors.includes(name.text)) scope.descriptors.push(name.text);
  const slot = scope.descriptors.indexOf(name.text);
  return slot < slotCount ? slot : problems.add(name.at, `a test can name at most ${slotCount} descriptors`);
}

/** Returns the slot of the step's `fd`, or of its `map`. */
export function findDescriptor({ node, scope, problems }: StepSource<Action>, key = 'fd'): number | undefined {
  const name = child(node, key);
  if (name?.kind !== 'text') return undefined;
  const slot = scope.descriptors.indexOf(name.text);
  if (slot >= 0) return slot;
  return problems.add(
    name.at,
    `no step before this opens "${name.text}"${suggest(name.text, scope.descriptors) || `; add "as: ${name.text}" to an ${key === 'fd' ? 'open' : 'mmap'}`}`,
  );
}

interface CallDetails {
  /** Starts with the verb, as in "read 4 bytes from dev". */
  summary: string;
  /** The slot of the descriptor that the call works on. */
  slot?: number;
  expect: { errno?: number | 'any'; ret?: Matcher; data?: Matcher };
  /** Updates the host's records after the call. */
  track?(reply: Reply, context: StepContext): void;
  /** Looks for a defect that a successful call reveals. */
  detect?(context: StepContext): Promise<void>;
  /** Whether the call writes some bytes, at the start of the file or at its position. */
  writes?: 'start' | 'position';
  /** Checks a reply that met `expect`, and returns the reason if it is wrong. */
  check?(reply: Reply): string | undefined;
}

/** A step that makes one system call. A call that needs work on the host each time has `send` in place of `request`. */
type CallStep = CallDetails & ({ request(): Request } | { send(context: StepContext): Promise<Reply> });

function wrongErrno({ ret, errno: actual }: Reply, expected: number | 'any' = 0): string | undefined {
  if (actual === expected || expected === 'any') return undefined;
  if (actual === 0) return `it succeeded and returned ${ret}, expected ${errnoName(expected)}`;
  return `it failed with ${errnoName(actual)}${expected ? `, expected ${errnoName(expected)}` : ''}`;
}

function acceptedReturns(matcher: Matcher | undefined, passed: bigint): Pick<AcceptedReplies, 'lowest' | 'highest'> {
  if (!matcher) return {};
  if (Object.keys(matcher).some((key) => key !== 'min' && key !== 'max')) return { lowest: passed, highest: passed };
  // The host checks any value outside the range, so it is safe to narrow a non-integer bound to the value that passed.
  const bound = (it: Matcher['min']): bigint | undefined => (typeof it === 'number' ? passed : it);
  return { lowest: bound(matcher.min), highest: bound(matcher.max) };
}

function repeatable(step: CallStep): RepeatableCall | undefined {
  const { expect } = step;
  // A `verify` module may keep state, so it has to see every reply.
  if ('send' in step || expect.ret?.verify || expect.data?.verify) return undefined;
  return {
    request: step.request,
    acceptedAfter: ({ ret, errno, extra, data }) => ({
      errno: expect.errno === 'any' ? undefined : errno,
      ...acceptedReturns(expect.ret, ret),
      extra,
      data: expect.data && data,
    }),
  };
}

/** Returns the action that makes a call and checks its reply. */
export function callAction(step: CallStep): Action {
  const { summary, slot = -1, track, expect, check } = step;
  const again = repeatable(step);
  return {
    summary,
    immediate: true,
    calls: () => again && [again],
    uses: { matchers: [expect.ret, expect.data] },
    async perform(context) {
      const { session, vars, repetition } = context;
      const reply = await ('send' in step
        ? step.send(context)
        : (repetition?.made.shift() ?? session.agent.call(context.worker, step.request())));
      if (again) repetition?.answers.set(again, reply);
      track?.(reply, context);
      context.answered?.(reply);
      session.record(`${summary}: ${reply.errno ? errnoName(reply.errno) : `returned ${reply.ret}`}`);
      const { overrun, bufferSize } = syscallDetails(reply.extra);
      if (overrun > 0) {
        const text = `${summary}: the kernel wrote up to ${counted(overrun, 'byte')} past the end of a buffer of ${counted(bufferSize, 'byte')}`;
        await reportOverrun(session, summary.replace(/ .*/s, ''), slot, text);
      }
      if (reply.errno === 0) await step.detect?.(context);
      const file = session.openFiles.findLast((it) => it.slot === slot);
      const atStart = step.writes === 'start' || (step.writes && !file?.used);
      if (file && atStart && reply.ret === 0n && !expect.ret) await reportEmptyStore(session, file.path);
      if (file && !summary.startsWith('open ')) file.used = true;
      const failed =
        failure(wrongErrno(reply, expect.errno)) ??
        (await firstMismatch({ ret: [expect.ret, reply.ret], data: [expect.data, { bytes: reply.data }] }, vars)) ??
        failure(check?.(reply));
      return failed && reply.errno ? { ...failed, errno: errnoName(reply.errno) } : failed;
    },
  };
}

/** Returns a step, or a message if the step is invalid. */
type Describe<Value, Shape extends z.ZodRawShape> = (
  value: Value,
  slot: number,
  expect: Partial<z.output<z.ZodObject<Shape>>>,
) => (Omit<CallDetails, 'expect'> & { request(): Request }) | string;

interface VerbOptions<Shape> {
  /** Finds the slot that the step works on, or reports why it has none. */
  slotOf?(source: StepSource<Action>): number | undefined;
  /** The keys of `expect` beside `errno` and `ret`. */
  moreExpected?(matchers: StepSource<Action>['matchers']): Shape;
}

/** Defines a verb that makes one system call. */
export function callVerb<Value, Shape extends z.ZodRawShape>(
  schema: z.ZodType<Value>,
  describe: Describe<Value, Shape>,
  { slotOf = () => -1, moreExpected }: VerbOptions<Shape> = {},
): Verb<Action> {
  return (source) => {
    const { matchers, problems, node } = source;
    const [value, slot] = [source.value(schema), slotOf(source)];
    const expect = source.expect(() => ({ errno, ret: matchers.integer, ...moreExpected?.(matchers) }));
    if (!value || slot === undefined || !expect) return undefined;
    const step = describe(value, slot, expect as Parameters<typeof describe>[2]);
    return typeof step === 'string' ? problems.add(node.at, step) : callAction({ ...step, slot, expect });
  };
}

/** Defines a verb that makes one system call on the descriptor that its `fd` names. */
export function descriptorVerb<Value extends { fd: string }, Shape extends z.ZodRawShape>(
  schema: z.ZodType<Value>,
  describe: Describe<Value, Shape>,
  moreExpected?: VerbOptions<Shape>['moreExpected'],
): Verb<Action> {
  return callVerb(schema, describe, { slotOf: findDescriptor, moreExpected });
}
