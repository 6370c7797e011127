import { EnvironmentError } from '../base/errors.js';
import type { Agent } from './agent.js';
import type { Reply, Request } from './connection.js';
import { errnoName } from './errno.js';
import { type GuestShell, runRequest } from './guest-shell.js';
import { workers } from './protocol.js';

/** A test's threads use the lowest worker numbers, so the side process uses the highest. */
const sideWorker = workers.count - 1;

/** Awaits a call that kernrig makes for itself. A failure is an environment error, not a test failure. */
export async function mustSucceed(what: string, call: Promise<Reply>): Promise<Reply> {
  const reply = await call;
  if (reply.errno !== 0) throw new EnvironmentError(`cannot ${what} in the guest: ${errnoName(reply.errno)}`);
  return reply;
}

/** A process in the guest for kernrig's own work. It shares no descriptor with the test, and ends at the next reset. */
export class SideProcess {
  readonly worker = sideWorker;
  /** The workers that are its threads. */
  readonly threads: number[] = [];

  private constructor(readonly agent: Agent) {}

  static async start(agent: Agent, threads = 0): Promise<SideProcess> {
    const side = new SideProcess(agent);
    await mustSucceed('start a process', agent.call(workers.admin, { op: 'spawn', ints: [sideWorker, true] }));
    while (side.threads.length < threads) side.threads.push(sideWorker - 1 - side.threads.length);
    await Promise.all(
      side.threads.map((worker) => side.#call('start a thread', { op: 'spawn', ints: [worker, false] })),
    );
    return side;
  }

  /** Runs a command line in the user's `shell`, or else in busybox. `status` is the status from waitpid(). */
  async run(line: string, shell?: GuestShell): Promise<{ status: number; stdout: Buffer; stderr: string }> {
    const chunks: [Buffer[], Buffer[]] = [[], []];
    const onOutput = (stream: number, bytes: Buffer): void => void chunks[stream]?.push(bytes);
    const { ret } = await this.#call('start a shell', { ...runRequest(line, shell), onOutput });
    return { status: Number(ret), stdout: Buffer.concat(chunks[0]), stderr: `${Buffer.concat(chunks[1])}`.trim() };
  }

  /**
   * Reads files in order, and calls `onFile` with each file's content or an errno. The errno is EFBIG if the file would
   * take the total above `maxBytes`. A read that would block ends the file. guest/agent/fetch.c has the format.
   */
  async readFiles(
    paths: Buffer[],
    maxBytes: number,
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
    await this.#call('read files', { op: 'fetch', ints: [maxBytes], data: paths, onOutput });
  }

  #call(what: string, request: Request): Promise<Reply> {
    return mustSucceed(what, this.agent.call(sideWorker, request));
  }
}
