import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { EnvironmentError } from '../base/errors.js';
import { Connection, type Reply } from './connection.js';
import { KernelLog } from './kernel-log.js';
import { lanes, protocolVersion } from './protocol.js';
import { type GuestTask, parseTasks } from './tasks.js';

const pieceSize = 2 ** 20;

/** The agent on a machine under test, over any pair of streams. */
export class Agent extends Connection {
  log: KernelLog;

  /** `nextRecord` is the sequence number at which the kernel log must go on, where that is known. */
  constructor(input: Readable, output: Writable, nextRecord?: number) {
    super(input, output);
    this.log = new KernelLog(nextRecord);
    this.on('log', (records) => {
      for (const record of records) this.log.add(record);
    });
  }

  /** Starts a test: checks the version, sets a guest's clock, adds entropy and starts the log. */
  async hello(): Promise<{ readsLog: boolean }> {
    const now = BigInt(Date.now()) * 1_000_000n;
    const { ret, extra } = await this.call(lanes.router, {
      op: 'hello',
      ints: [protocolVersion, now],
      data: [randomBytes(32)],
    });
    if (ret !== BigInt(protocolVersion)) {
      throw new EnvironmentError(
        `the agent speaks version ${ret} of the protocol, and this kernrig version ${protocolVersion}`,
      );
    }
    return { readsLog: extra[0] === 1n };
  }

  /** The agent is silent from now until the next `hello`. */
  async pause(): Promise<void> {
    // The test's process answers only once it is up and waiting.
    await this.call(lanes.test, { op: 'arrive', ints: [0] });
    await this.call(lanes.router, { op: 'idle' });
  }

  /** Pauses, and returns the log so far. What follows goes into a new one. */
  async idle(): Promise<KernelLog> {
    await this.pause();
    const ended = this.log;
    this.log = new KernelLog(ended.next);
    return ended;
  }

  /** Reads the kernel log to its end. */
  async sync(): Promise<void> {
    let atEnd = false;
    while (!atEnd && !this.log.hole) atEnd = (await this.call(lanes.router, { op: 'sync' })).ret === 1n;
  }

  /** Kills the test's processes, which closes its descriptors, and waits until they are gone. */
  async reset(): Promise<void> {
    await this.call(lanes.router, { op: 'reset' });
  }

  /** The tasks of one lane or of the whole machine, and how many on the machine besides the agent could run. */
  async tasks(lane = -1): Promise<{ tasks: GuestTask[]; runnable: number }> {
    const { ret, data } = await this.call(lanes.router, { op: 'tasks', ints: [lane] });
    return { tasks: parseTasks(data), runnable: Number(ret) - 1 };
  }

  /** Creates a file and its folders. Returns an errno, or 0. */
  async putFile(path: string, content: Buffer, mode: number): Promise<number> {
    const pieces: Promise<Reply>[] = [];
    for (let start = 0; start === 0 || start < content.length; start += pieceSize) {
      const flags = start === 0 ? constants.O_CREAT | constants.O_TRUNC : constants.O_APPEND;
      pieces.push(
        this.call(lanes.router, {
          op: 'put',
          ints: [flags, mode],
          data: [path, content.subarray(start, start + pieceSize)],
        }),
      );
    }
    return (await Promise.all(pieces)).find((reply) => reply.errno !== 0)?.errno ?? 0;
  }

  /** Writes to a file of /proc or /sys. Returns an errno, or 0. Use the router only for what cannot block. */
  async control(path: string, text: string, lane: number = lanes.admin): Promise<number> {
    return (await this.call(lane, { op: 'put', ints: [0, 0], data: [path, text] })).errno;
  }

  /** A text file of up to 8 MiB, or nothing if it cannot be read. */
  async readText(path: string, lane: number = lanes.admin): Promise<string | undefined> {
    const { errno, data } = await this.call(lane, { op: 'get', data: [path] });
    return errno === 0 ? data.toString() : undefined;
  }
}
