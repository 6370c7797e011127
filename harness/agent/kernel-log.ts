import { EventEmitter } from 'node:events';
import type { LogLine } from '../base/log-line.js';
import { parseKmsgRecord } from '../base/log-line.js';

/** Limits the log, so that a flood cannot exhaust the host's memory. */
const maxCharacters = 16 * 2 ** 20;
const lineOverhead = 64;

/** The lines that the kernel logged, checked for gaps. Lines written by programs are dropped. */
export class KernelLog extends EventEmitter<{ line: [LogLine] }> {
  readonly lines: LogLine[] = [];
  /** The reason that `lines` is incomplete, if it is. */
  whyIncomplete?: string;
  #characters = 0;

  /** `next` is the sequence number that the first record must have, if it is known. */
  constructor(public next?: number) {
    super();
  }

  add(record: string): void {
    const { sequence, facility, lines } = parseKmsgRecord(record);
    if (this.next !== undefined && sequence !== this.next) {
      this.whyIncomplete ??= `the kernel log has a gap of ${sequence - this.next} records, since it was written faster than it could be read`;
    }
    this.next = sequence + 1;
    for (const line of facility === 0 ? lines : []) {
      this.#characters += line.text.length + lineOverhead;
      if (this.#characters > maxCharacters) {
        this.whyIncomplete ??= `the kernel log was cut after ${this.lines.length} lines, at the limit of 16 MiB for one test`;
        return;
      }
      this.lines.push(line);
      this.emit('line', line);
    }
  }
}
