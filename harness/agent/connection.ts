import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { type AgentFrame, encodeFrame, FrameDecoder, ops, ProtocolError } from './protocol.js';

export interface Request {
  op: keyof typeof ops;
  ints?: (bigint | number | boolean)[];
  /** Joined with NULs. */
  data?: (string | Buffer)[];
  onOutput?: (stream: number, bytes: Buffer) => void;
}

export interface Reply {
  ret: bigint;
  errno: number;
  extra: bigint[];
  data: Buffer;
}

/** A request as the agent reads it. */
export function requestFrame(lane: number, id: number, { op, ints = [], data = [] }: Request): Buffer {
  const parts = data.flatMap((part) => [Buffer.of(0), Buffer.from(part)]).slice(1);
  return encodeFrame({ op: ops[op], lane, id, ints: ints.map(BigInt), data: Buffer.concat(parts) });
}

/** The reply that a frame holds. */
export function replyOf({ ints: [ret = 0n, errno = 0n, ...extra], data }: AgentFrame): Reply {
  return { ret, errno: Number(errno), extra, data };
}

interface Events {
  /** Raw /dev/kmsg records. */
  log: [records: string[]];
  /** A lane's process ended without being asked to. */
  died: [waitStatus: number];
  /** The stream ended, or holds nonsense. */
  lost: [why: string];
}

/**
 * Matches an agent's replies to requests. A request that gets no reply never settles: silence has many
 * causes, and whoever watches the machine is the one to name it.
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
    // A stream that fails closes too, which is reported above.
    for (const stream of [input, output]) stream.on('error', () => {});
  }

  /** Sends at once, so requests for one lane are served in the order of these calls. */
  call(lane: number, request: Request): Promise<Reply> {
    const { op, onOutput } = request;
    const id = ++this.#lastId;
    const frame = requestFrame(lane, id, request);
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
