import { hasFailed } from '../../results/exit-code.js';
import { explanation } from '../../results/explanation.js';
import { adviceOf } from '../../results/notes.js';
import { fullName } from '../../results/reporter.js';
import type { Results, TestResult } from '../../results/results.js';
import { coverageLines } from '../coverage-table.js';
import { type Block, type Item, markdownText, renderMarkdown, section } from '../document.js';
import { describeEnvironments } from '../environments.js';
import { type Grid, gridOf, notableRows, passedOf } from '../grid.js';
import { metricsLines } from '../metrics-table.js';
import { failed, summaryLine } from '../summary.js';
import { verdictMarkdown } from '../verdict/verdict.js';

// GitHub drops the whole summary of a step that writes more than 1 MiB, so each part has a limit.
const [maxRows, longestDetail, longestName] = [40, 4000, 300];

const icons: Record<TestResult['status'], string> = { pass: '✅', fail: '❌', skip: '➖', error: '⚠️' };

const item = (name: string, lines: string[]): Item => ({
  item: name.slice(0, longestName),
  detail: [lines.join('\n').slice(0, longestDetail)],
});

function gridTable(grid: Grid): Block {
  const rows = notableRows(grid, maxRows).map(({ name, results }) => [
    name.slice(0, longestName),
    ...results.map((it) => (it ? icons[it.status] : '')),
  ]);
  const totals = [`passed, of ${grid.rows.length} tests`, ...grid.columns.map(passedOf)];
  return { head: ['Test', ...grid.columns.map(({ name }) => name)], rows: [...rows, totals] };
}

function testSection(heading: string, tests: TestResult[], lines: (test: TestResult) => string[]): Block[] {
  const items = tests.map((test) => item(fullName(test), lines(test)));
  return section(heading, items, 'report.html');
}

export function renderJobSummary(results: Results): string {
  if (results.changes) return verdictMarkdown(results);
  const { tests, error, coverage } = results;
  const [grid, advice] = [gridOf(tests), adviceOf(tests)];
  const measured = tests.filter((test) => !failed(test) && test.metrics.length > 0);
  const blocks = [
    ...(error ? [item('The run was cut short:', [error])] : []),
    ...describeEnvironments(results).map((line) => ({ item: line })),
    ...(grid ? [gridTable(grid)] : []),
    ...testSection('Failures', tests.filter(failed), (test) => [
      ...explanation(test),
      ...(test.again ? [`again: ${test.again}`] : []),
    ]),
    ...(advice.length > 0 ? [{ heading: 'Advice' }, ...advice.slice(0, maxRows).map((text) => ({ item: text }))] : []),
    ...(coverage ? [{ heading: 'Coverage' }, item('Lines that the tests ran:', coverageLines(coverage, ''))] : []),
    ...testSection('Measurements', measured, (test) => metricsLines(test.metrics)),
  ];
  return `## ${icons[hasFailed(results) ? 'fail' : 'pass']} ${markdownText(summaryLine(results))}\n\n${renderMarkdown(blocks)}`;
}
