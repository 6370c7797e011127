import type { LogLine } from '../../../base/log-line.js';
import { splitExplanation } from '../../../results/failures.js';
import type { Failure } from '../../../results/results.js';
import type { Session } from '../../engine/session.js';
import { describeFailedCases, listCases } from './cases.js';
import { readLine } from './lines.js';
import { parseKtap } from './parse.js';

// KTAP results in the kernel log count even if no `ktap` step reads them.

function isFailedResult(text: string): boolean {
  const statement = text.includes('not ok ') ? readLine(text).statement : undefined;
  return statement?.type === 'result' && statement.number !== undefined && statement.status === 'fail';
}

const startsResults = (text: string): boolean => ['version', 'subtest', 'plan'].includes(readLine(text).statement.type);

/** Adds the failed suites that no step has read to the session's cases, and returns a failure for them. */
export function failUnreadCases(session: Session, log: readonly LogLine[]): Failure[] {
  const { bootLog } = session.machine;
  const read = session.ktapRanges;
  const isRead = (index: number): boolean => read.some(({ from, to }) => index >= from && index < (to ?? 0));
  const texts = [...bootLog, ...log].map(({ text }) => text);
  const failing = texts.flatMap((text, index) => (isFailedResult(text) && !isRead(index) ? index : []));
  // A driver's message may look like a result, so only results after a KTAP header count.
  const start = failing.length > 0 ? texts.findIndex(startsResults) : -1;
  const first = failing.find((index) => start >= 0 && index > start);
  if (first === undefined) return [];

  const { cases } = parseKtap(texts.filter((_, index) => index >= start && !isRead(index)));
  const failed = cases.filter(({ status }) => status === 'fail');
  // An interrupted step has reported no failure, but it has already listed its cases.
  if (read.every(({ to }) => to !== undefined)) session.ktap.push(() => failed);
  const phase = first < bootLog.length ? 'setup' : session.phaseOf(first - bootLog.length);
  const explanation = ['a test in the kernel log failed', ...describeFailedCases(listCases(failed))].join('\n');
  return [{ kind: 'answer', phase, ...splitExplanation(explanation) }];
}
