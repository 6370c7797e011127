import { Transform, type TransformCallback } from 'node:stream';

/** The printf(1) format of the mark that ends each output stream, with the tool's exit status. */
export const closingFormat = '\\000kernrig:%03d';

const closing = /\0kernrig:(\d{3})/;
const closingLength = '\0kernrig:000'.length;

/** An output stream of a tool in a container. The closing mark proves that no output was lost. */
export class ToolOutput extends Transform {
  /** Resolves to the exit status, or to undefined if the stream ended without the mark. */
  readonly status: Promise<number | undefined>;
  #resolve: (status: number | undefined) => void = () => {};
  /** Buffered text that may be the start of the mark. Undefined after the mark. */
  #held?: string = '';

  constructor() {
    super();
    this.status = new Promise((resolve) => {
      this.#resolve = resolve;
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
      if (mark) this.#resolve(Number(mark[1]));
    }
    done();
  }

  override _flush(done: TransformCallback): void {
    this.#resolve(undefined);
    done();
  }
}
