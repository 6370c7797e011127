import picocolors from 'picocolors';
import { printableInCi } from '../../base/printable.js';
import { textTable } from '../../base/text-table.js';
import { formatDuration } from '../../host/progress.js';
import { countCases } from '../../results/cases.js';
import { hasFailed } from '../../results/exit-code.js';
import { explanation } from '../../results/explanation.js';
import { labelledNotes } from '../../results/notes.js';
import { fullName, type Reporter, type ReporterOptions } from '../../results/reporter.js';
import type { Results, TestResult } from '../../results/results.js';
import { coverageLines } from '../coverage-table.js';
import { describeEnvironments } from '../environments.js';
import { type Grid, gridOf, notableRows, passedOf, marks as plainMarks } from '../grid.js';
import { metricsLines } from '../metrics-table.js';
import { failed, followUpLines, summaryLine } from '../summary.js';
import { verdictLines } from '../verdict/verdict.js';

const maxRows = 40;
const widestHead = 72;

/** Renders the grid. The columns are numbered if their names would not fit on a line. */
function gridLines(grid: Grid, marks: Record<TestResult['status'], string>): string[] {
  const names = grid.columns.map(({ name }) => printableInCi(name));
  const numbered = names.join('  ').length > widestHead;
  const rows = notableRows(grid, maxRows);
  const left = grid.rows.length - rows.length;
  const table = textTable([
    [...(numbered ? names.map((_, at) => `${at + 1}`) : names), ''],
    ...rows.map(({ name, results }) => [...results.map((it) => (it ? marks[it.status] : '')), printableInCi(name)]),
    [...grid.columns.map(passedOf), `passed${left > 0 ? `, with ${left} tests that only report.html lists` : ''}`],
  ]);
  return [...(numbered ? names.map((name, at) => `${at + 1}: ${name}`) : []), ...table, ''];
}

/** The default reporter: a line for each test, and at most a screen for each failure. */
export function prettyReporter({ write, folder, colour }: ReporterOptions): Reporter {
  const { green, red, yellow, dim, bold } = picocolors.createColors(colour);
  const marks = {
    pass: green(plainMarks.pass),
    fail: red(plainMarks.fail),
    skip: yellow(plainMarks.skip),
    error: red(plainMarks.error),
  };
  let previous: TestResult | undefined;

  function details(result: TestResult): string[] {
    // One module that does not build fails many tests, and is explained once.
    if (!result.target && result.message === previous?.message) return ['as above'];
    return [...explanation(result), ...followUpLines(result, folder)];
  }

  function headline(result: TestResult): string {
    const { status, message = '', durationMs, cases } = result;
    const aside =
      status === 'skip' ? [`skipped: ${message}`] : [...(cases ? [countCases(cases)] : []), formatDuration(durationMs)];
    return `${marks[status]} ${printableInCi(fullName(result))} ${dim(`(${printableInCi(aside.join('; '))})`)}\n`;
  }

  function show(result: TestResult): void {
    write(headline(result));
    for (const line of metricsLines(result.metrics)) write(`  ${printableInCi(line)}\n`);
    for (const note of labelledNotes(result)) write(`  ${dim(printableInCi(note))}\n`);
    for (const line of failed(result) ? details(result) : []) write(`  ${printableInCi(line)}\n`);
    previous = result;
  }

  function failuresAgain(tests: TestResult[]): string[] {
    const failures = tests.length > 20 ? tests.filter(failed).slice(0, 20) : [];
    return failures.map((test) => `${marks[test.status]} ${printableInCi(fullName(test))}`);
  }

  function recap(results: Results): string[] {
    const { tests, coverage, durationMs } = results;
    const grid = gridOf(tests);
    const about = [...describeEnvironments(results), `results in ${folder}, after ${formatDuration(durationMs)}`];
    return [
      ...(coverage ? [printableInCi(coverageLines(coverage, folder).join('\n')), ''] : []),
      ...(grid ? gridLines(grid, marks) : failuresAgain(tests)),
      ...about.map((line) => dim(printableInCi(line))),
    ];
  }

  return {
    // In a comparison, it is not known until the end whether a failure on one side matters.
    test: (result) => (result.side ? write(headline(result)) : show(result)),
    end(results: Results): void {
      const summary = bold((hasFailed(results) ? red : green)(summaryLine(results)));
      write(`\n${[...(results.changes ? verdictLines(results, folder) : recap(results)), summary].join('\n')}\n`);
    },
  };
}
