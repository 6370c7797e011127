import { groupBy } from '../base/group-by.js';
import { cellLabel } from '../results/reporter.js';
import type { TestResult } from '../results/results.js';
import { failed } from './summary.js';

/** A table with a row for each test, and a column for each cell or side. */
export interface Grid {
  columns: { name: string; tests: TestResult[] }[];
  /** A row has one result for each column, which is undefined where the test did not run. */
  rows: { name: string; results: (TestResult | undefined)[] }[];
}

export const marks: Record<TestResult['status'], string> = { pass: '✓', fail: '✗', skip: '-', error: '!' };

export function gridOf(tests: readonly TestResult[]): Grid | undefined {
  const columnOf = ({ cell, side }: TestResult): string => JSON.stringify([cell, side]);
  const columns = groupBy(tests, columnOf);
  if (columns.size < 2) return undefined;
  return {
    columns: [...columns.values()].map((members) => ({ name: cellLabel(members[0] as TestResult), tests: members })),
    rows: [...groupBy(tests, ({ id }) => id).values()].map((members) => ({
      name: `${members[0]?.suite} › ${members[0]?.name}`,
      results: [...columns.keys()].map((column) => members.find((test) => columnOf(test) === column)),
    })),
  };
}

/** Returns all rows if they fit in `max`. Otherwise picks those with a failure, then those whose statuses differ. */
export function notableRows({ rows }: Grid, max: number): Grid['rows'] {
  if (rows.length <= max) return rows;
  const fails = ({ results }: Grid['rows'][number]): boolean => results.some((it) => it && failed(it));
  const differing = rows.filter((row) => !fails(row) && new Set(row.results.map((it) => it?.status)).size > 1);
  return [...rows.filter(fails), ...differing].slice(0, max);
}

/** The passed tests of a column, out of those that were not skipped: `11/12`. */
export function passedOf({ tests }: Grid['columns'][number]): string {
  const run = tests.filter(({ status }) => status !== 'skip');
  return `${run.filter(({ status }) => status === 'pass').length}/${run.length}`;
}
