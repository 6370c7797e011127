import { EventEmitter, once } from 'node:events';
import { EnvironmentError } from '../../harness/base/errors.js';
import { type SpawnOptions, spawnTethered } from '../../harness/host/subprocess.js';
import type { Timed } from './stopwatch.js';

/** A process that is timed up to something that it prints, and not to its end. */
export interface Followed extends AsyncDisposable {
  /** Times the wait for the next output that matches. */
  until(expected: RegExp): Promise<Timed>;
}

export function follow([program = '', ...args]: string[], options: SpawnOptions): Followed {
  const group = spawnTethered(program, args, options);
  const events = new EventEmitter();
  let [printed, ended] = ['', false];
  for (const stream of [group.stdout, group.stderr])
    stream.setEncoding('utf8').on('data', (text: string) => {
      printed += text;
      events.emit('change');
    });
  const exited = group.exited.finally(() => {
    ended = true;
    events.emit('change');
  });
  return {
    async until(expected: RegExp): Promise<Timed> {
      const started = performance.now();
      while (!expected.test(printed)) {
        if (ended) throw new EnvironmentError(`${args.join(' ')} ended without ${expected}:\n${printed.slice(-4000)}`);
        await once(events, 'change');
      }
      const stdout = printed;
      printed = printed.slice(printed.search(expected)).replace(expected, '');
      return { stdout, stderr: '', seconds: (performance.now() - started) / 1000 };
    },
    async [Symbol.asyncDispose](): Promise<void> {
      group.kill();
      await exited;
    },
  };
}
