import { groupBy } from '../base/group-by.js';
import { cellLabel } from '../results/reporter.js';
import type { TestResult } from '../results/results.js';
import { failed } from './outcome.js';

/** A run's tests against its cells, or the sides of a validation. */
export interface Grid {
  columns: { name: string; tests: TestResult[] }[];
  /** A row has a place for each column, which is empty where the test was not run. */
  rows: { name: string; results: (TestResult | undefined)[] }[];
}

/** What stands for each status where there is no room for a word. */
export const marks: Record<TestResult['status'], string> = { pass: '✓', fail: '✗', skip: '-', error: '!' };

/** The grid of some results, or nothing if they all ran on one bench. */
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

/** At most so many rows. Of more, those that are worth a look: first with a failure, then not the same everywhere. */
export function notableRows({ rows }: Grid, most: number): Grid['rows'] {
  if (rows.length <= most) return rows;
  const fails = ({ results }: Grid['rows'][number]): boolean => results.some((it) => it && failed(it));
  const differing = rows.filter((row) => !fails(row) && new Set(row.results.map((it) => it?.status)).size > 1);
  return [...rows.filter(fails), ...differing].slice(0, most);
}

/** How many tests of a column passed, of those that were not skipped: `11/12`. */
export function passedOf({ tests }: Grid['columns'][number]): string {
  const run = tests.filter(({ status }) => status !== 'skip');
  return `${run.filter(({ status }) => status === 'pass').length}/${run.length}`;
}
