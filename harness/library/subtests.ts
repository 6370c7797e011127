import { join } from 'node:path';
import { inert } from '../base/printable.js';
import { run } from '../cli/run.js';
import { tapName } from '../report/terminal/tap.js';
import { explanation } from '../results/explanation.js';
import { fullName, type Reporter, type ReporterOptions } from '../results/reporter.js';
import { withOut } from '../workflows/setup/recording.js';
import type { SuiteOptions, TapTest } from './kernrig.js';
import { asRunOptions, newInterruption } from './options.js';

/** `kernrig run`, with tap's `t` as its reporter. */
export async function runSuites(t: TapTest, paths: string[], options: SuiteOptions): Promise<void> {
  const subtests: PromiseLike<unknown>[] = [];
  const listener = ({ folder }: ReporterOptions): Reporter => ({
    test(result) {
      const { status, message = '', file, line, log, again } = result;
      const body = async (t: TapTest): Promise<void> => {
        if (status === 'pass') return void t.pass('every step held, and the kernel reported nothing unexpected');
        const why = inert(explanation(result).join('\n'));
        const at = { fileName: file, lineNumber: line };
        t.fail(tapName(message.split('\n')[0] ?? status), {
          why,
          at,
          stack: '',
          log: log && join(folder, log),
          again: again && inert(again),
        });
      };
      subtests.push(t.test(tapName(fullName(result)), status === 'skip' ? { skip: tapName(message) } : {}, body));
    },
    end() {},
  });
  try {
    const read = asRunOptions<Parameters<typeof run>[1]>(options, ['grep', 'clock', 'out'], { cells: true });
    const { signal } = newInterruption();
    await withOut({ ...read, listener }, signal, (it) => run(paths, it, signal));
  } finally {
    await Promise.all(subtests);
  }
}
