import type { Frame } from '../findings/finding.js';
import type { FindingResult, TestResult } from '../run/results.js';
import { describeFinding } from '../run/verdict.js';

/** A frame on one line. */
function formatFrame(frame: Frame): string {
  return `${frame.function}${frame.module ? ` [${frame.module}]` : ''}${frame.file ? `  ${frame.file}:${frame.line}` : ''}`;
}

/** The line at fault, and the few calls that led to it. */
function evidence({ file, line, source, stack }: FindingResult): string[] {
  const at = stack.findIndex((frame) => file !== undefined && frame.file === file && frame.line === line);
  const callers = stack.slice(at + 1, at + (at < 0 ? 6 : 4)).map((frame) => `  from ${formatFrame(frame)}`);
  return [...(source ? [`  ${file}:${line}   ${source.trim()}`] : []), ...callers];
}

/** Why a test did not pass, in lines: its message, with the evidence under each finding that it names. */
export function explanation({ message, findings }: Pick<TestResult, 'message' | 'findings'>): string[] {
  return (message?.split('\n') ?? []).flatMap((line) => {
    const finding = findings.find((it) => describeFinding(it) === line);
    return finding ? [line, ...evidence(finding)] : [line];
  });
}
