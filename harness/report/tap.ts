import { join } from 'node:path';
import { stringify } from 'tap-yaml';
import type { Results, TestResult } from '../run/results.js';
import { explanation } from './explanation.js';
import { benches, summary } from './pretty.js';
import { inert } from './printable.js';
import { fullName, type Reporter, type ReporterOptions } from './reporter.js';

const oneLine = (text: string): string => inert(text).replace(/\s+/g, ' ');

/** In a description, `#` starts a directive, and a final `{` a block of subtests. */
const escaped = (text: string): string =>
  oneLine(text)
    .replace(/[\\#]/g, '\\$&')
    .replace(/\{\s*$/, '{.');

/** TAP version 14. The plan comes last, so a run that dies leaves a stream that no consumer takes for a pass. */
export function tapReporter({ write, folder }: ReporterOptions): Reporter {
  let number = 0;
  write('TAP version 14\n');
  return {
    test(result: TestResult): void {
      const { status, message = '', file, line, log, again, notes } = result;
      const ok = status === 'pass' || status === 'skip';
      write(
        `${ok ? 'ok' : 'not ok'} ${++number} - ${escaped(fullName(result))}${status === 'skip' ? ` # SKIP ${escaped(message)}` : ''}\n`,
      );
      if (!ok) {
        const facts = { status, at: { file, line }, log: log && join(folder, log), again };
        const diagnostic = stringify({
          message: inert(explanation(result).join('\n')),
          ...JSON.parse(JSON.stringify(facts)),
        });
        write(`  ---\n${diagnostic.replace(/^(?=.|\n)/gm, '  ')}  ...\n`);
      }
      for (const note of notes) write(`# ${oneLine(note)}\n`);
    },
    end(results: Results): void {
      if (!results.complete) write(`Bail out! ${escaped(results.error ?? 'the run did not finish')}\n`);
      else
        write(
          `1..${number}\n${[...benches(results), summary(results)].map((line) => `# ${oneLine(line)}\n`).join('')}`,
        );
    },
  };
}
