import { constants } from 'node:fs';
import { EnvironmentError } from '../errors.js';
import type { Agent } from './agent.js';
import type { Reply } from './connection.js';
import { errnoName, errnos } from './errno.js';
import { lanes } from './protocol.js';

/** A test's threads take lanes from the other end. */
const ownLane = lanes.count - 1;
const pieceSize = 2 ** 18;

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

  /** A file's content, or an errno: EFBIG past `most` bytes. It does not wait for a file that would block. */
  async readFile(path: string | Buffer, most: number): Promise<Buffer | number> {
    const flags = constants.O_RDONLY | constants.O_NONBLOCK;
    const opened = await this.agent.call(ownLane, { op: 'open', ints: [0, flags], data: [path] });
    if (opened.errno !== 0) return opened.errno;
    const pieces: Buffer[] = [];
    let [size, last] = [0, opened];
    do {
      last = await this.agent.call(ownLane, { op: 'read', ints: [0, pieceSize] });
      pieces.push(last.data);
      size += last.data.length;
    } while (last.data.length > 0 && size <= most);
    await this.agent.call(ownLane, { op: 'close', ints: [0] });
    if (size > most) return errnos.EFBIG as number;
    return last.errno === 0 || last.errno === errnos.EAGAIN ? Buffer.concat(pieces) : last.errno;
  }
}
