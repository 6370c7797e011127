import type { Agent } from './agent.js';
import { type Reply, replyOf } from './connection.js';
import { FrameDecoder } from './protocol.js';

// The host's side of guest/agent/batch.c.

/** A call that blocks gets a signal after about this long. */
const waitMs = 40;

/** Makes the system calls in `frames` in order, whatever they return. The replies have data only `withData`. */
export async function runBatch(agent: Agent, worker: number, frames: Buffer[], withData = false): Promise<Reply[]> {
  const { data } = await agent.call(worker, { op: 'batch', ints: [waitMs, withData], data: [Buffer.concat(frames)] });
  return Array.from(new FrameDecoder().push(data), replyOf);
}
