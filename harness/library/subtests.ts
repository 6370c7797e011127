import { join } from 'node:path';
import { printableInCi } from '../base/printable.js';
import { resultFiles } from '../report/result-files.js';
import { tapName } from '../report/terminal/tap.js';
import { explanation } from '../results/explanation.js';
import { fullName, type Reporter } from '../results/reporter.js';
import { runCommand } from '../workflows/run/command.js';
import type { RunOptions } from '../workflows/setup/options.js';
import { withRecording } from '../workflows/setup/recording.js';
import type { SuiteOptions, TapTest } from './kernrig.js';
import { asRunOptions, newInterruption } from './options.js';

/** Does the work of `kernrig run`, and reports each test as a subtest of `t`. */
export async function runSuites(t: TapTest, paths: string[], options: SuiteOptions): Promise<void> {
  const subtests: PromiseLike<unknown>[] = [];
  const reporter = (folder: string): Reporter => ({
    test(result) {
      const { status, message = '', file, line, log, again } = result;
      const body = async (t: TapTest): Promise<void> => {
        if (status === 'pass') return void t.pass('every step held, and the kernel reported nothing unexpected');
        const why = printableInCi(explanation(result).join('\n'));
        const at = { fileName: file, lineNumber: line };
        t.fail(tapName(message.split('\n')[0] ?? status), {
          why,
          at,
          stack: '',
          log: log && join(folder, log),
          again: again && printableInCi(again),
        });
      };
      subtests.push(t.test(tapName(fullName(result)), status === 'skip' ? { skip: tapName(message) } : {}, body));
    },
    end() {},
  });
  try {
    const parsed = asRunOptions<RunOptions & { out?: string }>(
      options,
      ['grep', 'clock', 'out', 'userland', 'packages'],
      { cells: true },
    );
    const { signal } = newInterruption();
    const destination = { out: parsed.out, renderers: async () => resultFiles, reporter };
    await withRecording(destination, signal, (caller) => runCommand(paths, parsed, caller));
  } finally {
    await Promise.all(subtests);
  }
}
