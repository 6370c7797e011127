import type { LogLine } from '../../../base/log-line.js';
import { splitExplanation } from '../../../results/failures.js';
import type { Failure } from '../../../results/results.js';
import type { Session } from '../../engine/session.js';
import { describeFailedCases, listCases } from './cases.js';
import { readLine } from './lines.js';
import { parseKtap } from './parse.js';

// The results in the kernel log, which count whether or not a `ktap` step reads them.

/** A stretch of a session's log, counted from the start of its boot. It has no end while a step is reading. */
export interface Stretch {
  from: number;
  to?: number;
}

const stretches = new WeakMap<Session, Stretch[]>();

/** What `ktap` steps have read of a session's log, in order. */
export function stretchesRead(session: Session): Stretch[] {
  const read = stretches.get(session) ?? [];
  stretches.set(session, read);
  return read;
}

function isFailedResult(text: string): boolean {
  const statement = text.includes('not ok ') ? readLine(text).statement : undefined;
  return statement?.type === 'result' && statement.number !== undefined && statement.status === 'fail';
}

const startsResults = (text: string): boolean => ['version', 'subtest', 'plan'].includes(readLine(text).statement.type);

/** Adds the failed suites that no step has read to the session's cases, and returns the failure that they make. */
export function failUnreadCases(session: Session, log: readonly LogLine[]): Failure[] {
  const { bootLog } = session.machine;
  const read = stretchesRead(session);
  const isRead = (index: number): boolean => read.some(({ from, to }) => index >= from && index < (to ?? 0));
  const texts = [...bootLog, ...log].map(({ text }) => text);
  const failing = texts.flatMap((text, index) => (isFailedResult(text) && !isRead(index) ? index : []));
  // A driver's own words may look like a result, but they follow no header.
  const start = failing.length > 0 ? texts.findIndex(startsResults) : -1;
  const first = failing.find((index) => start >= 0 && index > start);
  if (first === undefined) return [];

  const { cases } = parseKtap(texts.filter((_, index) => index >= start && !isRead(index)));
  const failed = cases.filter(({ status }) => status === 'fail');
  // A step that was halted has judged nothing, but its cases are listed already.
  if (read.every(({ to }) => to !== undefined)) session.ktap.push(() => failed);
  const phase = first < bootLog.length ? 'setup' : session.phaseOf(first - bootLog.length);
  const explanation = ['a test in the kernel log failed', ...describeFailedCases(listCases(failed))].join('\n');
  return [{ kind: 'answer', phase, ...splitExplanation(explanation) }];
}
