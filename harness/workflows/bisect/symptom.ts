import { innermostFailures } from '../../run/ktap/cases.js';
import type { FindingResult, Phase, TestResult } from '../../run/results.js';
import { describeFinding } from '../../run/verdict.js';
import type { Outcome } from './subject.js';

/** One way in which a test fails, in terms that hold from one commit to the next. */
export type Symptom = { step: number } & (
  | { type: 'finding'; title: string; kind: string }
  | { type: 'case'; path: string[] }
  | { type: 'failure'; text: string; blur: Blur }
);

/** How much of a failure's wording is left out, because it differs between runs. */
const blurs = ['none', 'numbers', 'reason'] as const;
type Blur = (typeof blurs)[number];

const teardown = Number.MAX_SAFE_INTEGER;

const rank = (phase: Phase): number => (phase === 'setup' ? 0 : phase === 'teardown' ? teardown : phase);

const unexcused = ({ findings }: TestResult): FindingResult[] => findings.filter(({ excused }) => !excused);

/** Where and why a test failed other than by a finding: the step's heading, and the line after it. */
function failureOf({ result, stuck }: Outcome): { step: number; text: string } | undefined {
  if (result.status !== 'fail') return undefined;
  if (stuck) return { step: 0, text: stuck === 'boot' ? 'the kernel does not boot' : 'it does not build' };
  const findings = unexcused(result).map(describeFinding);
  const lines = (result.message ?? '')
    .split('\n')
    .filter((line) => !findings.includes(line) && !line.startsWith('in the order '));
  if (lines.length === 0) return undefined;
  const [, setup, number] = /^(?:(setup)|step (\d+))\b/.exec(lines[0] ?? '') ?? [];
  const text = lines
    .slice(0, 2)
    .join('\n')
    .replaceAll(result.kernel?.release ?? '\0', 'RELEASE')
    .replace(/\b(round|warm-up) \d+ of/g, '$1 N of')
    .replace(/\b(0x)?[0-9a-f]{16}\b|\+0x[0-9a-f]+\/0x[0-9a-f]+/g, '');
  // What names no step, such as a missing finding, is decided once all have run.
  return { step: number ? Number(number) : setup ? 0 : teardown, text };
}

function blurred(text: string, blur: Blur): string {
  if (blur === 'reason') return text.replace(/\n.*/, '');
  return blur === 'numbers' ? text.replace(/\n.*/, (reason) => reason.replace(/[+-]?\d[\d.,]*/g, 'N')) : text;
}

/** The ways in which a run failed. With `title`, only the findings whose title contains it, excused or not. */
export function symptomsOf(outcome: Outcome, title?: string): Symptom[] {
  const { result } = outcome;
  const findings = (
    title === undefined ? unexcused(result) : result.findings.filter((finding) => finding.title.includes(title))
  ).map(
    (finding): Symptom => ({ type: 'finding', title: finding.title, kind: finding.kind, step: rank(finding.step) }),
  );
  const failure = title === undefined && outcome.stuck !== 'build' ? failureOf(outcome) : undefined;
  // A step that a crash cut short, or a boot that a panic did, says no more than the finding does.
  const crashed = result.findings.some(({ kind }) => ['panic', 'oops', 'bug', 'hang'].includes(kind));
  if (!failure || (crashed && findings.length > 0)) return findings;
  const cases = innermostFailures(result.cases ?? []);
  if (cases.length > 0)
    return [...findings, ...cases.map(({ path }): Symptom => ({ type: 'case', path, step: failure.step }))];
  // A figure that is out of bounds is the same failure whatever the figure, and so is a timeout.
  const blur = /expected at (least|most)|^timed out/m.test(failure.text) ? 'numbers' : 'none';
  return [...findings, { type: 'failure', ...failure, blur }];
}

const samePath = (a: string[], b: string[]): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Whether a run has a symptom. */
export function shows(outcome: Outcome, symptom: Symptom): boolean {
  const { findings, cases = [] } = outcome.result;
  if (symptom.type === 'finding') return findings.some(({ title }) => title === symptom.title);
  if (symptom.type === 'case')
    return cases.some(({ path, status }) => status === 'fail' && samePath(path, symptom.path));
  const text = failureOf(outcome)?.text;
  return text !== undefined && blurred(text, symptom.blur) === blurred(symptom.text, symptom.blur);
}

/** A symptom, made just vague enough to fit every run in which the same step failed. */
export function widen(symptom: Symptom, runs: readonly Outcome[]): Symptom {
  if (symptom.type !== 'failure') return symptom;
  const alike = runs.filter((run) => shows(run, { ...symptom, blur: 'reason' }));
  const fits = (blur: Blur): boolean => alike.every((run) => shows(run, { ...symptom, blur }));
  return { ...symptom, blur: blurs.slice(blurs.indexOf(symptom.blur)).find(fits) ?? 'reason' };
}

/** What the good end has too, and so is no sign of anything: its findings' titles and its own failure. */
export function innocentIn(outcome: Outcome): string[] {
  return [...outcome.result.findings.map(({ title }) => title), ...[failureOf(outcome)?.text ?? []].flat()];
}

/**
 * Whether a run that lacks a symptom proves its absence. It does not if it failed before it got there, or has a
 * finding that may hide the symptom or be it under another title.
 */
export function rulesOut(outcome: Outcome, symptom: Symptom, innocent: readonly string[]): boolean {
  const { result } = outcome;
  const own = symptom.type === 'case' ? result.cases?.find(({ path }) => samePath(path, symptom.path)) : undefined;
  if (own) return own.status === 'pass';
  if (result.status !== 'fail') return result.status === 'pass';
  const others = unexcused(result).filter(({ title }) => !innocent.includes(title));
  // The orders after this one never ran.
  if (others.length > 0 && result.message?.startsWith('in the order ')) return false;
  const failure = failureOf(outcome);
  if (symptom.type === 'finding') {
    const blinded = others.length > 0 && result.notes.some((note) => note.includes('switched itself off'));
    if (blinded || others.some(({ kind }) => kind === symptom.kind)) return false;
    // A reproducer may well end badly without its bug.
    if (failure?.step === symptom.step && !outcome.stuck && innocent.includes(failure.text)) return true;
  }
  return (failure?.step ?? Number.POSITIVE_INFINITY) > symptom.step;
}

/** A symptom on one line. */
export function describeSymptom(symptom: Symptom): string {
  if (symptom.type === 'finding') return symptom.title;
  if (symptom.type === 'case') return `not ok: ${symptom.path.join(' › ')}`;
  return (symptom.blur === 'reason' ? blurred(symptom.text, 'reason') : symptom.text).replace('\n', ': ');
}
