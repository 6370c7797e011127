import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { type AgentFrame, encodeFrame, FrameDecoder, ops, ProtocolError } from './protocol.js';

export interface Request {
  op: keyof typeof ops;
  ints?: (bigint | number | boolean)[];
  /** The parts are joined with NULs. */
  data?: (string | Buffer)[];
  onOutput?: (stream: number, bytes: Buffer) => void;
}

export interface Reply {
  ret: bigint;
  errno: number;
  extra: bigint[];
  data: Buffer;
}

export function requestFrame(worker: number, id: number, { op, ints = [], data = [] }: Request): Buffer {
  const parts = data.flatMap((part) => [Buffer.of(0), Buffer.from(part)]).slice(1);
  return encodeFrame({
    op: ops[op],
    worker,
    id,
    ints: ints.map(BigInt),
    data: Buffer.concat(parts),
  });
}

export function replyOf({ ints: [ret = 0n, errno = 0n, ...extra], data }: AgentFrame): Reply {
  return { ret, errno: Number(errno), extra, data };
}

interface Events {
  /** Raw /dev/kmsg records. */
  log: [records: string[]];
  /** A worker's process exited unexpectedly. */
  died: [waitStatus: number];
  /** The stream ended, or the agent broke the protocol. */
  lost: [why: string];
}

/**
 * Matches the agent's replies to requests. A request that gets no reply stays pending for ever: silence has many
 * causes, and the code that monitors the machine decides which one applies.
 */
export class Connection extends EventEmitter<Events> {
  readonly #output: Writable;
  readonly #pending = new Map<number, Pick<Request, 'onOutput'> & { op: number; resolve(reply: Reply): void }>();
  #lastId = 0;

  constructor(input: Readable, output: Writable) {
    super();
    this.#output = output;
    const decoder = new FrameDecoder();
    const onData = (chunk: Buffer): void => {
      try {
        for (const frame of decoder.push(chunk)) this.#receive(frame);
      } catch (error) {
        if (!(error instanceof ProtocolError)) throw error;
        input.off('data', onData);
        this.emit('lost', `the agent broke the protocol: ${error.message}`);
      }
    };
    input.on('data', onData).once('close', () => this.emit('lost', 'the connection to the agent closed'));
    // A stream that fails also closes, which is reported above.
    for (const stream of [input, output]) stream.on('error', () => {});
  }

  /** Sends the request synchronously, so a worker serves requests in the order of these calls. */
  call(worker: number, request: Request): Promise<Reply> {
    const { op, onOutput } = request;
    const id = ++this.#lastId;
    const frame = requestFrame(worker, id, request);
    return new Promise((resolve) => {
      this.#pending.set(id, { op: ops[op], resolve, onOutput });
      if (this.#output.writable) this.#output.write(frame);
    });
  }

  #receive(frame: AgentFrame): void {
    const { op, id, ints, data } = frame;
    const [ret = 0n, errno] = ints;
    const waiting = this.#pending.get(id);
    if (op === ops.log) this.emit('log', data.toString('latin1').split('\0').slice(0, -1));
    else if (op === ops.died) this.emit('died', Number(ret));
    else if (op === ops.output && waiting?.onOutput) waiting.onOutput(Number(ret), data);
    else if (op === waiting?.op && errno !== undefined) {
      this.#pending.delete(id);
      waiting.resolve(replyOf(frame));
    } else throw new ProtocolError(`nothing asked for op ${op} with id ${id}`);
  }
}
