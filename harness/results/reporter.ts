import { cellName } from '../spec/project/cell.js';
import type { Results, TestResult } from './results.js';

/** Receives the results of a run. Tests arrive in the order of the specs, even if they ran in parallel. */
export interface Reporter {
  test(result: TestResult): void;
  end(results: Results): void;
}

export interface ReporterOptions {
  write(text: string): void;
  /** The results folder, as the user would type it. */
  folder: string;
  colour: boolean;
}

/** Tells the results of one test apart: `v6.12, patched`. Empty if the run has one cell and no sides. */
export function cellLabel({ cell, side }: Pick<TestResult, 'cell' | 'side'>): string {
  return [cell && cellName(cell), side].filter(Boolean).join(', ');
}

export function withCellLabel(name: string, result: TestResult): string {
  const label = cellLabel(result);
  return label ? `${name} [${label}]` : name;
}

/** A name that is unique among the results of a run. */
export const fullName = (result: TestResult): string => withCellLabel(`${result.suite} › ${result.name}`, result);

/** The name that both sides of a comparison share. */
export const nameOnBothSides = (result: TestResult): string => fullName({ ...result, side: undefined });
