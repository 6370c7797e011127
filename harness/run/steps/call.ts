import * as z from 'zod';
import type { Reply, Request } from '../../agent/connection.js';
import { errnoName, errnos } from '../../agent/errno.js';
import { maxBuffer, slotCount } from '../../agent/protocol.js';
import type { Accepted } from '../../agent/repeat.js';
import { counted } from '../../base/counted.js';
import { Refusal } from '../../base/errors.js';
import type { Matcher } from '../../spec/suite/matcher.js';
import type { StepSource } from '../../spec/suite/steps.js';
import { child } from '../../spec/yaml/document.js';
import { suggest } from '../../spec/yaml/problems.js';
import { scalar } from '../../spec/yaml/schema.js';
import { duration, hexBytes } from '../../spec/yaml/values.js';
import { reportOverrun } from '../detectors/misuse.js';
import { type Action, failure, type RepeatableCall, type StepContext } from '../engine/action.js';
import { firstMismatch } from './match.js';

// What the steps that make one system call have in common.

/** An errno by name, in either case and with or without a kernel programmer's minus; `0` is none, and `any` may be none. */
export const errno = scalar((text): number | 'any' => {
  const name = text.replace(/^-/, '').toUpperCase();
  if (name === 'ANY') return 'any';
  if (/^(0|[1-9]\d{0,3})$/.test(name)) return Number(name);
  if (!Object.hasOwn(errnos, name)) throw new Refusal(`cannot be "${text}"${suggest(name, Object.keys(errnos))}`);
  return errnos[name] as number;
});

/** After how many milliseconds a signal interrupts the call; 0 for never. */
export const wait = duration.transform(Math.ceil).default(0);

const notTooLarge = (bytes: Buffer): boolean => bytes.length <= maxBuffer;

/** The two ways to give bytes. */
export const bytesShape = {
  data: z
    .string()
    .transform((text) => Buffer.from(text))
    .refine(notTooLarge, 'is longer than 8 MiB')
    .optional(),
  hex: hexBytes.optional(),
};

export function countOf(bytes: number): string {
  return counted(bytes, 'byte');
}

/** Gives a descriptor's name its slot. It is done even for an `open` with mistakes, so that later steps are not blamed. */
export function declareDescriptor({ node, scope, problems }: StepSource<Action>): number | undefined {
  const name = child(node, 'as');
  if (name?.kind !== 'text') return -1;
  if (!scope.descriptors.includes(name.text)) scope.descriptors.push(name.text);
  const slot = scope.descriptors.indexOf(name.text);
  return slot < slotCount ? slot : problems.add(name.at, `a test can name at most ${slotCount} descriptors`);
}

/** The slot of the step's `fd`. */
export function findDescriptor({ node, scope, problems }: StepSource<Action>): number | undefined {
  const name = child(node, 'fd');
  if (name?.kind !== 'text') return undefined;
  const slot = scope.descriptors.indexOf(name.text);
  if (slot >= 0) return slot;
  return problems.add(
    name.at,
    `no step before this opens "${name.text}"${suggest(name.text, scope.descriptors) || `; add "as: ${name.text}" to an open`}`,
  );
}

export interface Call {
  summary: string;
  /** The request, or for a call that needs the host each time, what sends it. */
  send: { request(): Request } | ((context: StepContext) => Promise<Reply>);
  /** Keeps the host's records up to date with the call. */
  track?(reply: Reply, context: StepContext): void;
  expect: { errno?: number | 'any'; ret?: Matcher; data?: Matcher };
  /** The size of the buffer that the call may write to, where guard bytes follow it. */
  guarded?: number;
  /** A further check of a call that set the right errno. */
  check?(reply: Reply): string | undefined;
}

function wrongErrno({ ret, errno: actual }: Reply, expected: number | 'any' = 0): string | undefined {
  if (actual === expected || expected === 'any') return undefined;
  if (actual === 0) return `it succeeded and returned ${ret}, expected ${errnoName(expected)}`;
  return `it failed with ${errnoName(actual)}${expected ? `, expected ${errnoName(expected)}` : ''}`;
}

function acceptedReturns(matcher: Matcher | undefined, passed: bigint): Pick<Accepted, 'lowest' | 'highest'> {
  if (!matcher) return {};
  if (Object.keys(matcher).some((key) => key !== 'min' && key !== 'max')) return { lowest: passed, highest: passed };
  // Outside the range, the host judges. So a bound that is no integer may be drawn in to the value that passed.
  const bound = (it: Matcher['min']): bigint | undefined => (typeof it === 'number' ? passed : it);
  return { lowest: bound(matcher.min), highest: bound(matcher.max) };
}

function repeatable({ send, expect }: Call): RepeatableCall | undefined {
  // A `verify` module may keep a state, so it has to see every answer.
  if (typeof send === 'function' || expect.ret?.verify || expect.data?.verify) return undefined;
  return {
    request: send.request,
    acceptedAfter: ({ ret, errno, extra: [extra = 0n], data }) => ({
      errno: expect.errno === 'any' ? undefined : errno,
      ...acceptedReturns(expect.ret, ret),
      extra,
      data: expect.data && data,
    }),
  };
}

/** The action that makes a call and checks its answer. */
export function callAction(call: Call): Action {
  const { summary, send, track, expect, guarded, check } = call;
  const again = repeatable(call);
  return {
    summary,
    immediate: true,
    calls: () => again && [again],
    uses: { matchers: [expect.ret, expect.data] },
    async perform(context) {
      const { session, lane, vars, repetition } = context;
      const reply = await (typeof send === 'function'
        ? send(context)
        : (repetition?.made.shift() ?? session.agent.call(lane, send.request())));
      if (again) repetition?.answers.set(again, reply);
      track?.(reply, context);
      context.answered?.(reply);
      session.record(`${summary}: ${reply.errno ? errnoName(reply.errno) : `returned ${reply.ret}`}`);
      const [overrun = 0n] = reply.extra;
      if (guarded !== undefined && overrun > 0n && typeof send !== 'function') {
        const text = `${summary}: the kernel wrote up to ${countOf(Number(overrun))} past the end of a buffer of ${countOf(guarded)}`;
        await reportOverrun(session, send.request(), text);
      }
      const checks = { ret: [expect.ret, reply.ret], data: [expect.data, { bytes: reply.data }] } satisfies Parameters<
        typeof firstMismatch
      >[0];
      const failed =
        failure(wrongErrno(reply, expect.errno)) ?? (await firstMismatch(checks, vars)) ?? failure(check?.(reply));
      return failed && reply.errno ? { ...failed, errno: errnoName(reply.errno) } : failed;
    },
  };
}
