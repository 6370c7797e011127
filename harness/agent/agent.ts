import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { EnvironmentError } from '../base/errors.js';
import { Connection, type Reply } from './connection.js';
import { errnos } from './errno.js';
import { KernelLog } from './kernel-log.js';
import { protocolVersion, workers } from './protocol.js';
import { type GuestTask, parseTasks } from './tasks.js';

const pieceSize = 2 ** 20;

/** The host's client for the agent on a machine under test. It works over any pair of streams. */
export class Agent extends Connection {
  log: KernelLog;

  /** `nextRecord` is the sequence number of the next kernel log record, if it is known. */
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
    const { ret, extra } = await this.call(workers.router, {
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

  /** Stops the agent from sending anything until the next `hello`. */
  async pause(): Promise<void> {
    // This reply shows that the test's process has started and is waiting for requests.
    await this.call(workers.test, { op: 'arrive', ints: [0] });
    await this.call(workers.router, { op: 'idle' });
  }

  /** Pauses the agent and returns the log so far. Later records go into a new log. */
  async idle(): Promise<KernelLog> {
    await this.pause();
    const ended = this.log;
    this.log = new KernelLog(ended.next);
    return ended;
  }

  /** Reads the kernel log to its end. */
  async sync(): Promise<void> {
    let atEnd = false;
    while (!atEnd && !this.log.whyIncomplete) atEnd = (await this.call(workers.router, { op: 'sync' })).ret === 1n;
  }

  /** Kills the test's processes, which closes its descriptors, and waits until they are gone. */
  async reset(): Promise<void> {
    await this.call(workers.router, { op: 'reset' });
  }

  /** Lists the tasks of one worker or of the whole machine, and counts the runnable tasks other than the agent. */
  async tasks(worker = -1): Promise<{ tasks: GuestTask[]; runnable: number }> {
    const { ret, data } = await this.call(workers.router, { op: 'tasks', ints: [worker] });
    return { tasks: parseTasks(data), runnable: Number(ret) - 1 };
  }

  /**
   * Creates a file and its folders, or by its `mode` a folder or a link to `content`. It replaces a file of that name,
   * unless `ifMissing` is set. Returns an errno, or 0.
   */
  async putFile(path: string, content: Buffer, mode: number, ifMissing = false): Promise<number> {
    const put = (flags: number, start: number): Promise<Reply> =>
      this.call(workers.router, {
        op: 'put',
        ints: [flags, mode],
        data: [path, content.subarray(start, start + pieceSize)],
      });
    const first = put(constants.O_CREAT | (ifMissing ? constants.O_EXCL : constants.O_TRUNC), 0);
    if (ifMissing && (await first).errno === errnos.EEXIST) return 0;
    const pieces = [first];
    for (let start = pieceSize; start < content.length; start += pieceSize) pieces.push(put(constants.O_APPEND, start));
    return (await Promise.all(pieces)).find((reply) => reply.errno !== 0)?.errno ?? 0;
  }

  /** Writes to a file in /proc or /sys. Returns an errno, or 0. Use the router only for a write that cannot block. */
  async writeSetting(path: string, text: string, worker: number = workers.admin): Promise<number> {
    return (await this.call(worker, { op: 'put', ints: [0, 0], data: [path, text] })).errno;
  }

  /** Reads a text file of up to 8 MiB. Returns undefined if it cannot be read. */
  async readText(path: string, worker: number = workers.admin): Promise<string | undefined> {
    const { errno, data } = await this.call(worker, { op: 'get', data: [path] });
    return errno === 0 ? data.toString() : undefined;
  }
}
