import { counted } from '../base/counted.js';
import type { CaseResult } from './results.js';

/** The cases that have no children. A parent comes right before its first child. */
export function leafCases(cases: readonly CaseResult[] = []): CaseResult[] {
  return cases.filter(({ path }, at) => (cases[at + 1]?.path.length ?? 0) <= path.length);
}

/** `12 cases passed, 1 skipped`. */
export function countCases(cases: readonly CaseResult[]): string {
  const count = (wanted: string): number => leafCases(cases).filter(({ status }) => status === wanted).length;
  const [pass, fail, skip] = [count('pass'), count('fail'), count('skip')];
  const parts = [`${counted(pass, 'case')} passed`, fail && `${fail} failed`, skip && `${skip} skipped`];
  return parts.filter(Boolean).join(', ');
}
