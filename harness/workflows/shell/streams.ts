import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../../agent/agent.js';
import { errnos } from '../../agent/errno.js';
import { closeCall, pollCall, readCall, syscallDetails, writeCall } from '../../agent/syscall.js';

/** A descriptor in the guest, and the worker that holds it. */
export interface GuestDescriptor {
  agent: Agent;
  worker: number;
  slot: number;
}

const chunkSize = 2 ** 16;
const [pollIn, pollOut, pollHangUp] = [1, 4, 16];
/** The timeout of a poll, after which the loop checks whether the command has ended. */
const pollMs = 200;
/** More than a pipe or a terminal buffers. Any further output comes from a daemon, which may never stop. */
const maxBytesAfterEnd = 2 ** 18;

/** Copies from a non-blocking descriptor until `ended` is aborted and no data is left, or until `to` is closed. */
export async function copyOut(
  { agent, worker, slot }: GuestDescriptor,
  to: Writable,
  ended: AbortSignal,
): Promise<void> {
  for (let afterEnd = 0; afterEnd < maxBytesAfterEnd; ) {
    const wasOver = ended.aborted;
    const { data } = await agent.call(worker, readCall(slot, chunkSize));
    if (wasOver) afterEnd += data.length;
    if (data.length > 0) {
      if (await new Promise((resolve) => to.write(data, resolve))) break;
    } else if (wasOver) break;
    else {
      const { extra } = await agent.call(worker, pollCall(slot, pollIn, pollMs));
      // A pipe that has lost its writers wakes every poll at once.
      if (syscallDetails(extra).revents === pollHangUp)
        await sleep(pollMs, undefined, { signal: ended }).catch(() => {});
    }
  }
  await agent.call(worker, closeCall(slot));
}

/** Writes to a non-blocking descriptor. Returns whether more can be written. */
export async function copyIn(
  { agent, worker, slot }: GuestDescriptor,
  bytes: Buffer,
  ended: AbortSignal,
): Promise<boolean> {
  for (let done = 0; done < bytes.length && !ended.aborted; ) {
    const data = bytes.subarray(done, done + chunkSize);
    const { ret, errno } = await agent.call(worker, writeCall(slot, data));
    if (errno === 0) done += Number(ret);
    else if (errno === errnos.EAGAIN) await agent.call(worker, pollCall(slot, pollOut, pollMs));
    else return false;
  }
  return !ended.aborted;
}
