import { hasFailed } from '../../results/exit-code.js';
import { explanation } from '../../results/explanation.js';
import { adviceOf } from '../../results/notes.js';
import { fullName } from '../../results/reporter.js';
import type { Results, TestResult } from '../../results/results.js';
import { benches } from '../benches.js';
import { coverageLines } from '../coverage-table.js';
import { type Block, markdownText, renderMarkdown } from '../document.js';
import { type Grid, gridOf, notableRows, passedOf } from '../grid.js';
import { metricsLines } from '../metrics-table.js';
import { failed, summary } from '../outcome.js';
import { verdictMarkdown } from '../verdict.js';

// GitHub drops the whole summary of a step that writes more than 1 MiB, so each part has a limit.
const [mostRows, mostTests, longestDetail, longestName] = [40, 20, 4000, 300];

const icons: Record<TestResult['status'], string> = { pass: '✅', fail: '❌', skip: '➖', error: '⚠️' };

const item = (name: string, lines: string[]): Block => ({
  item: name.slice(0, longestName),
  detail: [lines.join('\n').slice(0, longestDetail)],
});

function gridTable(grid: Grid): Block {
  const rows = notableRows(grid, mostRows).map(({ name, results }) => [
    name.slice(0, longestName),
    ...results.map((it) => (it ? icons[it.status] : '')),
  ]);
  const totals = [`passed, of ${grid.rows.length} tests`, ...grid.columns.map(passedOf)];
  return { head: ['Test', ...grid.columns.map(({ name }) => name)], rows: [...rows, totals] };
}

function section(heading: string, tests: TestResult[], lines: (test: TestResult) => string[]): Block[] {
  const shown = tests.slice(0, mostTests).map((test) => item(fullName(test), lines(test)));
  const left = tests.length > mostTests ? [{ item: `and ${tests.length - mostTests} more, in report.html` }] : [];
  return tests.length > 0 ? [{ heading }, ...shown, ...left] : [];
}

/** A run in Markdown, for the page of a GitHub job. */
export function renderJobSummary(results: Results): string {
  if (results.changes) return verdictMarkdown(results);
  const { tests, error, coverage } = results;
  const [grid, advice] = [gridOf(tests), adviceOf(tests)];
  const measured = tests.filter((test) => !failed(test) && test.metrics.length > 0);
  const blocks = [
    ...(error ? [item('The run was cut short:', [error])] : []),
    ...benches(results).map((line) => ({ item: line })),
    ...(grid ? [gridTable(grid)] : []),
    ...section('Failures', tests.filter(failed), (test) => [
      ...explanation(test),
      ...(test.again ? [`again: ${test.again}`] : []),
    ]),
    ...(advice.length > 0 ? [{ heading: 'Advice' }, ...advice.slice(0, mostRows).map((text) => ({ item: text }))] : []),
    ...(coverage ? [{ heading: 'Coverage' }, item('Lines that the tests ran:', coverageLines(coverage, ''))] : []),
    ...section('Measurements', measured, (test) => metricsLines(test.metrics)),
  ];
  return `## ${icons[hasFailed(results) ? 'fail' : 'pass']} ${markdownText(summary(results))}\n\n${renderMarkdown(blocks)}`;
}
