import { closeSync, fstatSync, openSync, writeSync } from 'node:fs';
import type { Results, TestResult } from '../results.js';

// While a run lasts, its results.json has one test on each line, then the other keys, then spaces. A new test is
// written over the other keys, which move behind it. So the file is JSON at all times, and no test is written twice.

const head = '{"version":1,"complete":false,"tests":[';

/** Spaces at the end of the file, so that the last verdicts and the reason for the end fit when the disk is full. */
const reserve = 32 * 1024;

type About = Omit<Results, 'tests'>;

function tailOf(about: About): string {
  return `\n],${JSON.stringify({ ...about, version: undefined, complete: undefined, tests: undefined }).slice(1)}\n`;
}

/** The results.json of a run that has no result yet. */
export const emptyResults = (about: About): string => head + tailOf(about);

/** A result without what can be large. */
function brief(result: TestResult): TestResult {
  const failures = result.failures?.map(({ kind, phase, text }) => ({ kind, phase, text: text.slice(0, 500) }));
  const message = result.message?.slice(0, 1000);
  const notes = ['the disk was too full for its findings, metrics and cases'];
  return { ...result, failures, message, notes, findings: [], metrics: [], cases: undefined, collected: undefined };
}

/** Adds each verdict to a file that `emptyResults` began, so that it outlasts a kill or a full disk. */
export class GrowingResults implements Disposable {
  readonly #fd: number;
  /** Where the last test ends, and where the other keys do. */
  #tests = head.length;
  #end: number;

  constructor(file: string) {
    this.#fd = openSync(file, 'r+');
    this.#end = fstatSync(this.#fd).size;
    this.#makeRoom(this.#end);
  }

  /** Writes the other keys anew, and before them a test, if there is one. It throws if they do not fit whole. */
  update(about: About, result?: TestResult): void {
    const fault = this.#write(about, result);
    if (!fault) return;
    if (result) this.#write(about, brief(result));
    throw fault;
  }

  [Symbol.dispose](): void {
    closeSync(this.#fd);
  }

  /** Returns why it could not. */
  #write(about: About, result?: TestResult): unknown {
    const line = result ? `\n${this.#tests > head.length ? ',' : ''}${JSON.stringify(result)}` : '';
    const text = line + tailOf(about);
    const end = Math.max(this.#end, this.#tests + Buffer.byteLength(text));
    const fault = this.#makeRoom(end);
    if (fault) return fault;
    const bytes = Buffer.alloc(end - this.#tests, ' ');
    bytes.write(text);
    for (let done = 0; done < bytes.length; ) done += writeSync(this.#fd, bytes, done, undefined, this.#tests + done);
    this.#tests += Buffer.byteLength(line);
    this.#end = end;
    return undefined;
  }

  /** Grows the file by spaces, to the reserve past `end`. Returns the error if it does not even reach `end`. */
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

/** The whole lines of such a file whose last write was cut short, as JSON. Any other text is returned as it is. */
export function mended(text: string): string {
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
