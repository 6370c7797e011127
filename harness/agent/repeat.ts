import type { Agent } from './agent.js';
import { type Reply, type Request, replyOf, requestFrame } from './connection.js';
import { FrameDecoder, maxBuffer } from './protocol.js';

// The host's side of guest/agent/repeat.c.

/** The replies to a call that are known to pass. A member that is undefined accepts any value. */
export interface AcceptedReplies {
  errno?: number;
  lowest?: bigint;
  highest?: bigint;
  extra: bigint[];
  data?: Buffer;
}

/** The agent returns after this long, so that the host can track the step's progress. */
const sliceMs = 200;

const [minInt64, maxInt64] = [-(2n ** 63n), 2n ** 63n - 1n];
const clamp = (value: bigint): bigint => (value < minInt64 ? minInt64 : value > maxInt64 ? maxInt64 : value);

/**
 * Makes the agent repeat the calls for up to `rounds` rounds. `done` counts the calls whose replies were accepted, and
 * `unexpected` is the reply that stopped the loop. No call is made if the calls do not fit in one request.
 */
export async function repeatCalls(
  agent: Agent,
  worker: number,
  calls: Iterable<{ request: Request; accepted: AcceptedReplies }>,
  rounds: number,
): Promise<{ done: number; unexpected?: Reply }> {
  const frames: Buffer[] = [];
  let size = 0;
  for (const { request, accepted } of calls) {
    const { errno = -1, lowest = minInt64, highest = maxInt64, extra, data } = accepted;
    const ints = [errno, clamp(lowest), clamp(highest), data !== undefined, ...extra];
    for (const part of [request, { op: request.op, ints, data: [data ?? ''] }]) {
      const frame = requestFrame(worker, 0, part);
      frames.push(frame);
      size += frame.length;
    }
    if (size > maxBuffer) return { done: 0 };
  }
  const reply = await agent.call(worker, { op: 'repeat', ints: [rounds, sliceMs], data: [Buffer.concat(frames)] });
  const [unexpected] = new FrameDecoder().push(reply.data);
  return { done: Number(reply.ret), unexpected: unexpected && replyOf(unexpected) };
}
