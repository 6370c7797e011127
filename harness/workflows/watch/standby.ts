import { Socket } from 'node:net';
import { text } from 'node:stream/consumers';

// A watch starts the process of its next run early, so that Node has loaded kernrig by the time that a file is saved.

/** Waits until the watch closes its end of descriptor 3, and returns whether it asked for the run. */
export async function awaitStart(signal: AbortSignal): Promise<boolean> {
  return (await text(new Socket({ fd: 3, signal }))) !== '';
}
