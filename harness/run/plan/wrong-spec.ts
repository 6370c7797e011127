import type { UsageError } from '../../base/errors.js';
import { failedBy, splitExplanation } from '../../results/failures.js';
import type { TestResult } from '../../results/results.js';
import type { Verdict } from '../engine/verdict.js';

/** The verdict of a test whose spec turned out to be wrong only once its kernel or modules were built. */
export function wrongSpec({ message }: UsageError): Verdict {
  return { status: 'error', ...failedBy([{ kind: 'spec', ...splitExplanation(message) }]) };
}

/** What is wrong with a test's spec, if that is why it has no verdict. */
export function specMistakes({ failures = [] }: TestResult): string[] {
  return failures.flatMap(({ kind, text, detail = [] }) => (kind === 'spec' ? [text, ...detail] : []));
}
