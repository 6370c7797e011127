import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { spawnTethered } from '../../host/subprocess.js';
import type { RunnerSpec } from '../../spec/project/runners.js';

const maxKept = 2 ** 20;
const restartMs = 2000;

/** Collects the output of a runner's `console` command, if it has one. */
export class RunnerConsole extends EventEmitter<{ text: [] }> implements Disposable {
  /** Why the command last ended. It is always restarted, since a reset of the runner may disconnect it. */
  failure?: string;
  #text = '';
  readonly #closed = new AbortController();

  constructor({ console: command, folder }: RunnerSpec) {
    super();
    if (command !== undefined) void this.#follow(command, folder).catch(() => {});
  }

  get text(): string {
    return stripVTControlCharacters(this.#text).replaceAll('\0', '');
  }

  clear(): void {
    this.#text = '';
  }

  [Symbol.dispose](): void {
    this.#closed.abort();
  }

  async #follow(command: string, cwd: string): Promise<void> {
    const { signal } = this.#closed;
    while (!signal.aborted) {
      // The command's stdin stays open, because a terminal program exits at the end of its input.
      const args = ['-c', 'exec sh -c "$1" <&4 4<&-', 'sh', command];
      const group = spawnTethered('sh', args, { cwd, signal, descriptors: ['pipe'] });
      let stderr = '';
      group.stderr.setEncoding('utf8').on('data', (text: string) => {
        stderr = (stderr + text).slice(-400);
      });
      group.stdout.setEncoding('utf8').on('data', (text: string) => {
        this.#text += text;
        if (this.#text.length > 2 * maxKept) this.#text = this.#text.slice(-maxKept);
        this.emit('text');
      });
      const { exitCode, signal: by } = await group.exited;
      this.failure = `the "console" command ended (${by ?? `exit ${exitCode}`})${stderr && `: ${stderr.trim()}`}`;
      await sleep(restartMs, undefined, { signal });
    }
  }
}
