import { closeSync, fstatSync, openSync, writeSync } from 'node:fs';
import type { Results, TestResult } from '../results.js';

// During a run, results.json holds one test on each line, then the other keys, then spaces. A new test overwrites the
// other keys, which are written again after it. So the file is always valid JSON, and each test is written only once.

const head = '{"version":1,"complete":false,"tests":[';

/** The number of spaces kept at the end, so that the last results and the error still fit when the disk is full. */
const reserve = 32 * 1024;

type About = Omit<Results, 'tests'>;

function tailOf(about: About): string {
  return `\n],${JSON.stringify({ ...about, version: undefined, complete: undefined, tests: undefined }).slice(1)}\n`;
}

export const emptyResults = (about: About): string => head + tailOf(about);

/** Drops the parts of a result that can be large. */
function brief(result: TestResult): TestResult {
  const failures = result.failures?.map(({ kind, phase, text }) => ({ kind, phase, text: text.slice(0, 500) }));
  const message = result.message?.slice(0, 1000);
  const notes = ['the disk was too full for its findings, metrics and cases'];
  return { ...result, failures, message, notes, findings: [], metrics: [], cases: undefined, collected: undefined };
}

/** Appends each result to a file that began as `emptyResults`, so that the results survive a kill or a full disk. */
export class GrowingResults implements Disposable {
  readonly #fd: number;
  /** The offsets at which the last test and the other keys end. */
  #tests = head.length;
  #end: number;

  constructor(file: string) {
    this.#fd = openSync(file, 'r+');
    this.#end = fstatSync(this.#fd).size;
    this.#makeRoom(this.#end);
  }

  /** Appends `result`, if given, and rewrites the other keys. Throws if they do not fit. */
  update(about: About, result?: TestResult): void {
    const error = this.#write(about, result);
    if (!error) return;
    if (result) this.#write(about, brief(result));
    throw error;
  }

  [Symbol.dispose](): void {
    closeSync(this.#fd);
  }

  /** Returns the error if there was no room. */
  #write(about: About, result?: TestResult): unknown {
    const line = result ? `\n${this.#tests > head.length ? ',' : ''}${JSON.stringify(result)}` : '';
    const text = line + tailOf(about);
    const end = Math.max(this.#end, this.#tests + Buffer.byteLength(text));
    const error = this.#makeRoom(end);
    if (error) return error;
    const bytes = Buffer.alloc(end - this.#tests, ' ');
    bytes.write(text);
    for (let done = 0; done < bytes.length; ) done += writeSync(this.#fd, bytes, done, undefined, this.#tests + done);
    this.#tests += Buffer.byteLength(line);
    this.#end = end;
    return undefined;
  }

  /** Pads the file with spaces to `end` plus the reserve. Returns the error if the file does not even reach `end`. */
  #makeRoom(end: number): unknown {
    let { size } = fstatSync(this.#fd);
    try {
      while (size < end + reserve) size += writeSync(this.#fd, ' '.repeat(end + reserve - size), size);
    } catch (error) {
      if (size < end) return error;
    }
    return undefined;
  }
}

/** Recovers the complete tests from a file whose last write was cut short. Any other text is returned unchanged. */
export function repairTruncated(text: string): string {
  if (!text.startsWith(`${head}\n`)) return text;
  const isJson = (part: string): boolean => {
    try {
      return JSON.parse(part) !== undefined;
    } catch {
      return false;
    }
  };
  if (isJson(text)) return text;
  const tests = text.split('\n').map((line) => line.replace(/^,/, ''));
  return `${head}${tests.filter(isJson).join()}]}`;
}
