import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import picocolors from 'picocolors';
import { formatDuration } from '../host/progress.js';
import { countStatuses, type Results, type TestResult } from '../run/results.js';
import { explanation } from './explanation.js';
import { type Grid, gridOf, notableRows, passedOf, marks as plainMarks } from './grid.js';
import { metricsLines } from './metrics-table.js';
import { inert } from './printable.js';
import { fullName, type Reporter, type ReporterOptions } from './reporter.js';

/** The closing line: `3 passed, 1 failed`. */
export function summary({ tests, complete }: Results): string {
  const { pass, fail, skip, error } = countStatuses(tests);
  const parts = [`${pass} passed`, `${fail} failed`, skip && `${skip} skipped`, error && `${error} could not run`];
  return `${parts.filter(Boolean).join(', ')}${complete ? '' : '; the run did not finish'}`;
}

/** Each different kernel and target of a run, on a line. */
export function benches({ tests }: Results): string[] {
  const lines = tests.flatMap(({ kernel, target }) => {
    if (!kernel || !target) return [];
    const facts = [
      kernel.source,
      kernel.commit?.slice(0, 12),
      kernel.arch === 'x86_64' ? undefined : kernel.arch,
      kernel.profile,
      kernel.toolchain,
    ].filter(Boolean);
    // What a profile detects is documented; of any other kernel, a pass may mean less than its reader thinks.
    const lacks =
      !kernel.profile && kernel.lacks?.length ? `; it lacks these detectors: ${kernel.lacks.join(', ')}` : '';
    return `Linux ${kernel.release} (${facts.join(', ')}) on ${target.name}${target.accel ? ` with ${target.accel.toUpperCase()}` : ''}${lacks}`;
  });
  return [...new Set(lines)];
}

const mostRows = 40;
const widestHead = 72;

/** Tests against cells. Where the cells' names would not fit on a line, they are numbered. */
function gridLines(grid: Grid, marks: Record<TestResult['status'], string>): string[] {
  const names = grid.columns.map(({ name }) => inert(name));
  const numbered = names.join('  ').length > widestHead;
  const [heads, totals] = [numbered ? names.map((_, at) => `${at + 1}`) : names, grid.columns.map(passedOf)];
  const widths = heads.map((head, at) => Math.max(head.length, totals[at]?.length ?? 0));
  // Names come last: their width on a terminal is not their length.
  const line = (cells: string[], name = ''): string =>
    `${cells.map((cell, at) => cell + ' '.repeat((widths[at] ?? 0) + 2 - stripVTControlCharacters(cell).length)).join('')}${name}`.trimEnd();
  const rows = notableRows(grid, mostRows);
  const left = grid.rows.length - rows.length;
  return [
    ...(numbered ? names.map((name, at) => `${at + 1}: ${name}`) : []),
    line(heads),
    ...rows.map(({ name, results }) =>
      line(
        results.map((it) => (it ? marks[it.status] : '')),
        inert(name),
      ),
    ),
    line(totals, `passed${left > 0 ? `, with ${left} tests that only report.html lists` : ''}`),
    '',
  ];
}

/** For people: a line for each test, and a screen at most for each failure. */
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
    const log = result.log ? [`log:   ${join(folder, result.log)}`] : [];
    return [...explanation(result), ...log, `again: ${result.again}`];
  }

  return {
    test(result: TestResult): void {
      const { status, message = '', durationMs, notes } = result;
      const aside = status === 'skip' ? `skipped: ${message}` : formatDuration(durationMs);
      write(`${marks[status]} ${inert(fullName(result))} ${dim(`(${inert(aside)})`)}\n`);
      for (const line of metricsLines(result.metrics)) write(`  ${inert(line)}\n`);
      for (const note of notes) write(`  ${dim(`note: ${inert(note)}`)}\n`);
      if (status === 'fail' || status === 'error')
        write(
          `${details(result)
            .map((line) => `  ${inert(line)}\n`)
            .join('')}`,
        );
      previous = result;
    },
    end(results: Results): void {
      const failed = results.tests.filter(({ status }) => status === 'fail' || status === 'error');
      const grid = gridOf(results.tests);
      const recap = grid
        ? gridLines(grid, marks)
        : results.tests.length > 20
          ? failed.slice(0, 20).map((test) => `${marks[test.status]} ${inert(fullName(test))}`)
          : [];
      const about = [...benches(results), `results in ${folder}, after ${formatDuration(results.durationMs)}`];
      const tint = failed.length > 0 || !results.complete ? red : green;
      write(`\n${[...recap, ...about.map((line) => dim(inert(line))), bold(tint(summary(results)))].join('\n')}\n`);
    },
  };
}
