import type { Agent } from './agent.js';
import { type Reply, type Request, replyOf, requestFrame } from './connection.js';
import { FrameDecoder, maxBuffer } from './protocol.js';

// The host's side of guest/agent/repeat.c.

/** The answers to a call that are known to be right. */
export interface Accepted {
  /** Undefined for any. */
  errno?: number;
  lowest?: bigint;
  highest?: bigint;
  /** The first of a reply's `extra`. */
  extra: bigint;
  /** Undefined for any. */
  data?: Buffer;
}

/** How long the agent goes on by itself, so that the host can tell how far a step has come. */
const sliceMs = 200;

const [least, most] = [-(2n ** 63n), 2n ** 63n - 1n];
const clamp = (value: bigint): bigint => (value < least ? least : value > most ? most : value);

/**
 * Has the agent make some calls for up to `rounds` rounds. `done` is how many were answered as accepted. `other` is
 * the answer to the next, if that is what stopped it. It makes none if they do not fit in one request.
 */
export async function repeatCalls(
  agent: Agent,
  lane: number,
  calls: Iterable<{ request: Request; accepted: Accepted }>,
  rounds: number,
): Promise<{ done: number; other?: Reply }> {
  const frames: Buffer[] = [];
  let size = 0;
  for (const { request, accepted } of calls) {
    const { errno = -1, lowest = least, highest = most, extra, data } = accepted;
    const ints = [errno, clamp(lowest), clamp(highest), extra, data !== undefined];
    for (const part of [request, { op: request.op, ints, data: [data ?? ''] }]) {
      const frame = requestFrame(lane, 0, part);
      frames.push(frame);
      size += frame.length;
    }
    if (size > maxBuffer) return { done: 0 };
  }
  const reply = await agent.call(lane, { op: 'repeat', ints: [rounds, sliceMs], data: [Buffer.concat(frames)] });
  const [other] = new FrameDecoder().push(reply.data);
  return { done: Number(reply.ret), other: other && replyOf(other) };
}
