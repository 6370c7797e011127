import type { Results, TestResult } from '../run/results.js';
import { benches } from './benches.js';
import { asBlamed } from './blamed.js';
import { explanation } from './explanation.js';
import { type Grid, gridOf, notableRows, passedOf } from './grid.js';
import { metricsLines } from './metrics-table.js';
import { failed, hasFailed, summary } from './outcome.js';
import { printable } from './printable.js';
import { fullName } from './reporter.js';
import { verdictMarkdown } from './verdict.js';

// GitHub drops the whole summary of a step that writes more than 1 MiB, so each part has a limit.
const [mostRows, mostTests, longestBlock, longestText] = [40, 20, 4000, 300];

const icons: Record<TestResult['status'], string> = { pass: '✅', fail: '❌', skip: '➖', error: '⚠️' };

/** Text that stays text within a line or a table's cell. */
const text = (words: string): string =>
  printable(words.slice(0, longestText))
    .replace(/\s+/g, ' ')
    .replace(/[\\`*_[\]<>|~&#$@:!]/g, '\\$&');

/** An indented block, which nothing within it can end. */
const block = (lines: string[]): string => printable(lines.join('\n').slice(0, longestBlock)).replace(/^/gm, '    ');

function gridTable(grid: Grid): string {
  const row = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const rows = notableRows(grid, mostRows);
  return [
    row(['Test', ...grid.columns.map(({ name }) => text(name))]),
    row(['---', ...grid.columns.map(() => ':-:')]),
    ...rows.map(({ name, results }) => row([text(name), ...results.map((it) => (it ? icons[it.status] : ''))])),
    row([`passed, of ${grid.rows.length} tests`, ...grid.columns.map(passedOf)]),
  ].join('\n');
}

function someOf(tests: TestResult[], lines: (test: TestResult) => string[]): string[] {
  const shown = tests
    .slice(0, mostTests)
    .map((test) => `### ${icons[test.status]} ${text(fullName(test))}\n\n${block(lines(test))}`);
  return [...shown, ...(tests.length > mostTests ? [`And ${tests.length - mostTests} more, in report.html.`] : [])];
}

/** A run in Markdown, for the page of a GitHub job. */
export function renderJobSummary(results: Results): string {
  if (results.validation) return verdictMarkdown(results);
  const { tests } = asBlamed(results);
  const grid = gridOf(tests);
  const parts = [
    `## ${icons[hasFailed(results) ? 'fail' : 'pass']} ${text(summary(results))}`,
    ...(results.error ? [block([results.error])] : []),
    benches(results)
      .map((line) => `- ${text(line)}`)
      .join('\n'),
    ...(grid ? [gridTable(grid)] : []),
    ...someOf(tests.filter(failed), (test) => [...explanation(test), ...(test.again ? [`again: ${test.again}`] : [])]),
    ...someOf(
      tests.filter((test) => !failed(test) && test.metrics.length > 0),
      (test) => metricsLines(test.metrics),
    ),
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}
