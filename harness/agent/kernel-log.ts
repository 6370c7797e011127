import { EventEmitter } from 'node:events';
import type { LogLine } from '../base/log-line.js';
import { parseKmsgRecord } from '../base/log-line.js';

/** More than this is a flood, which would otherwise take the host's memory. */
const mostCharacters = 16 * 2 ** 20;
const lineOverhead = 64;

/** What the kernel itself logged, checked for holes. Lines that programs wrote are counted and dropped. */
export class KernelLog extends EventEmitter<{ line: [LogLine] }> {
  readonly lines: LogLine[] = [];
  /** Why `lines` is not the whole log, if it is not. */
  hole?: string;
  #characters = 0;

  /** `next` is the sequence number that the first record must have, where that is known. */
  constructor(public next?: number) {
    super();
  }

  add(record: string): void {
    const { sequence, facility, lines } = parseKmsgRecord(record);
    if (this.next !== undefined && sequence !== this.next) {
      this.hole ??= `the kernel log has a gap of ${sequence - this.next} records, since it was written faster than it could be read`;
    }
    this.next = sequence + 1;
    for (const line of facility === 0 ? lines : []) {
      this.#characters += line.text.length + lineOverhead;
      if (this.#characters > mostCharacters) {
        this.hole ??= `the kernel log was cut after ${this.lines.length} lines, at the limit of 16 MiB for one test`;
        return;
      }
      this.lines.push(line);
      this.emit('line', line);
    }
  }
}
