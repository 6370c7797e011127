import { cellName } from '../spec/project/cell.js';
import type { Results, TestResult } from './results.js';

/** Listens to a run. Tests come in the specs' order, however they ran. */
export interface Reporter {
  test(result: TestResult): void;
  end(results: Results): void;
}

/** Where a reporter writes, and what it needs to know of the run. */
export interface ReporterOptions {
  write(text: string): void;
  /** The results' folder, as the user would type it. */
  folder: string;
  colour: boolean;
}

/** What sets a result apart from the others of the same test, if there are any: `v6.12, patched`. */
export function cellLabel({ cell, side }: Pick<TestResult, 'cell' | 'side'>): string {
  return [cell && cellName(cell), side].filter(Boolean).join(', ');
}

/** A test's full name, which no other result of its run has. */
export function fullName(result: TestResult): string {
  const bench = cellLabel(result);
  return `${result.suite} › ${result.name}${bench && ` [${bench}]`}`;
}
