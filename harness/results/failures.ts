import { formatFault } from '../spec/suite/faults.js';
import type { FailedStep, Failure, FindingResult, Phase, TestResult } from './results.js';

export function splitExplanation(explanation: string): Pick<Failure, 'text' | 'detail'> {
  const [text = '', ...detail] = explanation.split('\n');
  return { text, ...(detail.length > 0 && { detail }) };
}

export function firstErrorPlace(output: string): Failure['source'] {
  const [, file, line] = /^([^\s:][^:\n]*):(\d+):\d+: (?:fatal )?error: /m.exec(output) ?? [];
  return file === undefined ? undefined : { file, line: Number(line) };
}

/** Whether a step or a phase never finished. */
export const isHalt = ({ kind }: Failure): boolean => ['timeout', 'wait', 'hang', 'stop'].includes(kind);

/** Whether a step finished with an unexpected result. */
export const isWrongAnswer = ({ kind, phase }: Failure): boolean =>
  (kind === 'answer' || kind === 'bound') && typeof phase === 'number';

/** Sorts phases by time. A failure of the test as a whole has no phase, and comes last. */
export function phaseRank(phase: Phase | undefined): number {
  return phase === 'setup' ? 0 : typeof phase === 'number' ? phase : Number.MAX_SAFE_INTEGER;
}

const phaseName = (phase: Phase): string => (typeof phase === 'number' ? `step ${phase}` : phase);

export function describeFinding({ title, file, line, step, fault }: FindingResult): string {
  return `${title}${file ? ` at ${file}:${line}` : ''} (${phaseName(step)}${fault ? `, with ${formatFault(fault)}` : ''})`;
}

const maxFindings = 10;

/** A failure for each of the first few findings that the spec does not excuse. */
export function failuresOfFindings(findings: readonly FindingResult[]): Failure[] {
  return findings
    .flatMap((it, finding): Failure[] =>
      it.excused ? [] : [{ kind: 'finding', phase: it.step, fault: it.fault, finding, text: describeFinding(it) }],
    )
    .slice(0, maxFindings);
}

/** A step's place and what it does: `suites/x.yaml:31: read 1 byte from dev`. */
export function describeStep({ name, file, line }: FailedStep): string {
  return file === undefined ? name : `${file}:${line}: ${name}`;
}

/** The lines that say where a test failed and why, without the failure's `detail`. */
export function failureHeading({ kind, phase, step, within = [], alongside = [], fault, text }: Failure): string[] {
  if (kind === 'finding') return [text];
  const lead = fault ? `with ${formatFault(fault)}, ` : '';
  if (phase === undefined) return [lead + text];
  const place = [phaseName(phase), ...within].join(', ');
  if (!step) return [`${lead}${place}: ${text}`];
  return [`${lead}${place}, ${describeStep(step)}`, ...alongside.map((it) => `${place}, ${describeStep(it)}`), text];
}

/** Renders failures as lines. `evidence` returns the lines to show right below a failure's reason. */
export function failureLines(
  failures: readonly Failure[],
  evidence: (failure: Failure) => string[] = () => [],
): string[] {
  return failures.flatMap((failure, index) => [
    ...(failure.variant && failure.variant !== failures[index - 1]?.variant
      ? [`in the order ${failure.variant}:`]
      : []),
    ...failureHeading(failure),
    ...evidence(failure),
    ...(failure.detail ?? []),
  ]);
}

export function failureFields(failures: Failure[]): Pick<TestResult, 'failures' | 'message'> {
  return failures.length > 0
    ? { failures, message: failureLines(failures).join('\n') }
    : { failures: undefined, message: undefined };
}

/** The errors in a test's spec that kept the test from running. */
export function specMistakes({ failures = [] }: TestResult): string[] {
  return failures.flatMap(({ kind, text, detail = [] }) => (kind === 'spec' ? [text, ...detail] : []));
}
