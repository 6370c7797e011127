import type { Results, TestResult } from '../run/results.js';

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

/** A test's full name. */
export function fullName({ suite, name }: TestResult): string {
  return `${suite} › ${name}`;
}
