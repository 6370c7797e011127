import type { UsageError } from '../../base/errors.js';
import { failureFields, splitExplanation } from '../../results/failures.js';
import type { Verdict } from '../engine/verdict.js';

/** The verdict for a test whose spec proved wrong only after its kernel or modules were built. */
export function wrongSpec({ message }: UsageError): Verdict {
  return { status: 'error', ...failureFields([{ kind: 'spec', ...splitExplanation(message) }]) };
}
