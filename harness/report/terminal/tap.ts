import { join } from 'node:path';
import { stringify } from 'tap-yaml';
import { printableInCi } from '../../base/printable.js';
import { leafCases } from '../../results/cases.js';
import { collapseSides } from '../../results/compare/collapse-sides.js';
import { runProblemAsTest } from '../../results/exit-code.js';
import { explanation } from '../../results/explanation.js';
import { labelledNotes } from '../../results/notes.js';
import { fullName, type Reporter, type ReporterOptions } from '../../results/reporter.js';
import { hasSides, type Results, type TestResult } from '../../results/results.js';
import { describeEnvironments } from '../environments.js';
import { failed, summaryLine } from '../summary.js';

const oneLine = (text: string): string => printableInCi(text).replace(/\s+/g, ' ');

/** Makes text safe as the description of a test point, where a final `{` would start a block of subtests. */
export const tapName = (text: string): string => oneLine(text).replace(/\{\s*$/, '{.');

/** A `#` would start a directive. */
const escaped = (text: string): string => tapName(text).replace(/[\\#]/g, '\\$&');

function point(number: number, name: string, { status, message = '' }: Pick<TestResult, 'status' | 'message'>): string {
  const directive = status === 'skip' ? ` # SKIP ${escaped(message)}`.trimEnd() : '';
  return `${status === 'pass' || status === 'skip' ? 'ok' : 'not ok'} ${number} - ${escaped(name)}${directive}\n`;
}

function subtests(result: TestResult): string {
  // A TAP consumer counts a failed subtest as a failure even if its parent is skipped.
  const leaves = result.status === 'skip' ? [] : leafCases(result.cases);
  if (leaves.length === 0) return '';
  const lines = [...leaves.map((it, at) => point(at + 1, it.path.join(' › '), it)), `1..${leaves.length}\n`];
  return `# Subtest: ${escaped(fullName(result))}\n${lines.map((line) => `    ${line}`).join('')}`;
}

/** TAP version 14. The plan comes last, so a run that dies leaves a stream that no consumer takes for a pass. */
export function tapReporter({ write, folder }: ReporterOptions): Reporter {
  let number = 0;
  write('TAP version 14\n');

  function report(result: TestResult): void {
    const { status, file, line, log, again } = result;
    write(subtests(result) + point(++number, fullName(result), result));
    if (failed(result)) {
      const facts = { status, at: { file, line }, log: log && join(folder, log), again };
      const diagnostic = stringify({
        message: printableInCi(explanation(result).join('\n')),
        ...JSON.parse(JSON.stringify(facts)),
      });
      write(`  ---\n${printableInCi(diagnostic).replace(/^(?=.|\n)/gm, '  ')}  ...\n`);
    }
    for (const note of labelledNotes(result)) write(`# ${oneLine(note)}\n`);
  }

  return {
    // In a comparison, both sides of a test become one test point at the end.
    test: (result) => (result.side ? undefined : report(result)),
    end(results: Results): void {
      if (hasSides(results)) for (const test of collapseSides(results).tests) report(test);
      if (!results.complete) {
        write(`Bail out! ${escaped(results.error ?? 'the run did not finish')}\n`);
        return;
      }
      for (const test of runProblemAsTest(results)) report(test);
      write(`1..${number}\n`);
      for (const line of [...describeEnvironments(results), summaryLine(results)]) write(`# ${oneLine(line)}\n`);
    },
  };
}
