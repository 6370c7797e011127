import { EventEmitter } from 'node:events';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { EnvironmentError } from '../../base/errors.js';

interface Message {
  id?: number;
  return?: unknown;
  error?: { desc: string };
  event?: string;
  data?: Record<string, unknown>;
}

/** QEMU's control protocol, with its events emitted by name. A command to a dead QEMU never resolves. */
export class Qmp extends EventEmitter<Record<string, [data: Record<string, unknown>]>> {
  readonly #socket: Duplex;
  readonly #pending = new Map<number | undefined, (message: Message) => void>();
  #lastId = 0;

  constructor(socket: Duplex) {
    super();
    this.#socket = socket;
    createInterface(socket)
      .on('error', () => {})
      .on('line', (line) => {
        const message: Message = parse(line);
        if (message.event) this.emit(message.event, message.data ?? {});
        else this.#pending.get(message.id)?.(message);
      });
    socket.write('{"execute":"qmp_capabilities"}\n');
  }

  execute<T = unknown>(command: string, args: object = {}): Promise<T> {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#pending.set(id, (message) => {
        this.#pending.delete(id);
        if (message.error) reject(new EnvironmentError(`QEMU refused ${command}: ${message.error.desc}`));
        else resolve(message.return as T);
      });
      if (this.#socket.writable) this.#socket.write(`${JSON.stringify({ execute: command, arguments: args, id })}\n`);
    });
  }
}

/** A QEMU that is killed may leave half a line. */
function parse(line: string): Message {
  try {
    return JSON.parse(line);
  } catch {
    return {};
  }
}
