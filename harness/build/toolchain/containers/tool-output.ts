import { Transform, type TransformCallback } from 'node:stream';

/** What follows a tool's output on each of its streams, as a format for printf(1) that takes the exit status. */
export const closingFormat = '\\000kernrig:%03d';

const closing = /\0kernrig:(\d{3})/;
const closingLength = '\0kernrig:000'.length;

/** One stream of a tool in a container. Only its closing mark shows that nothing was lost on the way. */
export class ToolOutput extends Transform {
  /** The tool's exit status, or nothing if the stream ended without it. */
  readonly status: Promise<number | undefined>;
  #settle: (status: number | undefined) => void = () => {};
  /** What may be the start of the mark; nothing once that has come. */
  #held?: string = '';

  constructor() {
    super();
    this.status = new Promise((resolve) => {
      this.#settle = resolve;
    });
  }

  override _transform(chunk: Buffer, _encoding: string, done: TransformCallback): void {
    if (this.#held !== undefined) {
      const text = this.#held + chunk.toString('latin1');
      const mark = closing.exec(text);
      const start = mark?.index ?? text.indexOf('\0', Math.max(text.length - closingLength, 0));
      const end = start < 0 ? text.length : start;
      this.push(Buffer.from(text.slice(0, end), 'latin1'));
      this.#held = mark ? undefined : text.slice(end);
      if (mark) this.#settle(Number(mark[1]));
    }
    done();
  }

  override _flush(done: TransformCallback): void {
    this.#settle(undefined);
    done();
  }
}
