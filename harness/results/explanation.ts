import { failureLines } from './failures.js';
import type { Frame } from './finding.js';
import type { FindingResult, TestResult } from './results.js';

function formatFrame(frame: Frame): string {
  return `${frame.function}${frame.module ? ` [${frame.module}]` : ''}${frame.file ? `  ${frame.file}:${frame.line}` : ''}`;
}

/** The source line of a finding, and its nearest callers. */
function evidence({ file, line, source, stack, unplaced }: FindingResult): string[] {
  const at = stack.findIndex((frame) => file !== undefined && frame.file === file && frame.line === line);
  const callers = stack.slice(at + 1, at + (at < 0 ? 6 : 4)).map((frame) => `  from ${formatFrame(frame)}`);
  const why = unplaced ? [`  it could not be placed: ${unplaced}`] : [];
  return [...why, ...(source ? [`  ${file}:${line}   ${source.trim()}`] : []), ...callers];
}

/** Lists a test's failures, with the source under each finding. For a skipped test, returns the reason. */
export function explanation(test: Pick<TestResult, 'failures' | 'message' | 'findings'>): string[] {
  const { failures, message, findings } = test;
  if (!failures) return message?.split('\n') ?? [];
  return failureLines(failures, ({ finding = -1 }) => (findings[finding] ? evidence(findings[finding]) : []));
}
