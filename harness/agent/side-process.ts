import { EnvironmentError } from '../base/errors.js';
import type { Agent } from './agent.js';
import type { Reply } from './connection.js';
import { errnoName, errnos } from './errno.js';
import { lanes } from './protocol.js';

/** A test's threads take lanes from the other end. */
const ownLane = lanes.count - 1;

/** A call of kernrig's own, which nothing that it tests should make fail. */
export async function succeeding(what: string, call: Promise<Reply>): Promise<Reply> {
  const reply = await call;
  if (reply.errno !== 0) throw new EnvironmentError(`cannot ${what} in the guest: ${errnoName(reply.errno)}`);
  return reply;
}

/** A process in the guest for kernrig's own work. It shares no descriptor with the test, and ends at the next reset. */
export class SideProcess {
  readonly lane = ownLane;
  /** The lanes of its threads. */
  readonly threads: number[] = [];

  private constructor(readonly agent: Agent) {}

  static async start(agent: Agent, threads = 0): Promise<SideProcess> {
    const side = new SideProcess(agent);
    const spawned = agent.call(lanes.admin, { op: 'spawn', ints: [ownLane, true] });
    // The admin lane is a thread of the router, which may be the first to reap the go-between of the double fork.
    if ((await spawned).errno !== errnos.ECHILD) await succeeding('start a process', spawned);
    for (let lane = ownLane - 1; side.threads.length < threads; lane--) {
      await succeeding('start a thread', agent.call(ownLane, { op: 'spawn', ints: [lane, false] }));
      side.threads.push(lane);
    }
    return side;
  }

  /** Runs a shell line. `status` is as waitpid() gives it. */
  async run(line: string): Promise<{ status: number; stdout: Buffer; stderr: string }> {
    const chunks: [Buffer[], Buffer[]] = [[], []];
    const onOutput = (stream: number, bytes: Buffer): void => void chunks[stream]?.push(bytes);
    const { ret } = await succeeding('start a shell', this.agent.call(ownLane, { op: 'run', data: [line], onOutput }));
    return { status: Number(ret), stdout: Buffer.concat(chunks[0]), stderr: `${Buffer.concat(chunks[1])}`.trim() };
  }

  /**
   * Reads files, and gives `onFile` the content of each in turn, or an errno: EFBIG for one that would take their sum
   * past `most` bytes. It does not wait for a file that would block. guest/agent/fetch.c describes the pieces.
   */
  async readFiles(
    paths: Buffer[],
    most: number,
    onFile: (index: number, content: Buffer | number) => void,
  ): Promise<void> {
    let index = 0;
    const pieces: Buffer[] = [];
    function onOutput(_: number, bytes: Buffer): void {
      for (let at = 0; at < bytes.length; ) {
        const size = bytes.readInt32LE(at);
        at += 4 + Math.max(size, 0);
        if (size > 0) pieces.push(bytes.subarray(at - size, at));
        else {
          const whole = pieces.splice(0);
          onFile(index++, size < 0 ? -size : Buffer.concat(whole));
        }
      }
    }
    await succeeding('read files', this.agent.call(ownLane, { op: 'fetch', ints: [most], data: paths, onOutput }));
  }
}
