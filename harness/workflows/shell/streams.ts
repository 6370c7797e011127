import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../../agent/agent.js';
import { errnos } from '../../agent/errno.js';

/** A descriptor in the guest, and the lane that serves it. */
export interface Channel {
  agent: Agent;
  lane: number;
  slot: number;
}

const pieceSize = 2 ** 16;
const [pollIn, pollOut, pollHangUp] = [1, 4, 16];
/** How long a poll waits before it looks whether the command has ended. */
const patienceMs = 200;
/** More than a pipe or a terminal holds. What comes after that is a daemon's, which may never stop. */
const mostAfterEnd = 2 ** 18;

/** Copies from a descriptor that does not block, until `ended` is aborted and it is drained, or the reader has gone. */
export async function copyOut({ agent, lane, slot }: Channel, to: Writable, ended: AbortSignal): Promise<void> {
  for (let afterEnd = 0; afterEnd < mostAfterEnd; ) {
    const wasOver = ended.aborted;
    const { data } = await agent.call(lane, { op: 'read', ints: [slot, pieceSize] });
    if (wasOver) afterEnd += data.length;
    if (data.length > 0) {
      if (await new Promise((resolve) => to.write(data, resolve))) break;
    } else if (wasOver) break;
    else {
      const { extra } = await agent.call(lane, { op: 'poll', ints: [slot, pollIn, patienceMs] });
      // A pipe that has lost its writers wakes every poll at once.
      if (Number(extra[0]) === pollHangUp) await sleep(patienceMs, undefined, { signal: ended }).catch(() => {});
    }
  }
  await agent.call(lane, { op: 'close', ints: [slot] });
}

/** Writes to a descriptor that does not block. Returns whether more can be written. */
export async function copyIn({ agent, lane, slot }: Channel, bytes: Buffer, ended: AbortSignal): Promise<boolean> {
  for (let done = 0; done < bytes.length && !ended.aborted; ) {
    const data = [bytes.subarray(done, done + pieceSize)];
    const { ret, errno } = await agent.call(lane, { op: 'write', ints: [slot], data });
    if (errno === 0) done += Number(ret);
    else if (errno === errnos.EAGAIN) await agent.call(lane, { op: 'poll', ints: [slot, pollOut, patienceMs] });
    else return false;
  }
  return !ended.aborted;
}
