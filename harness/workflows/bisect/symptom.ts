import { headLines, phaseRank } from '../../results/failures.js';
import { type FindingIdentity, isCrash, matchesAcrossBuilds } from '../../results/finding-identity.js';
import { hasNote } from '../../results/notes.js';
import type { FailureKind, FindingResult, TestResult } from '../../results/results.js';
import { innermostFailures } from '../../run/steps/ktap/cases.js';
import type { Outcome } from './subject.js';

/** One way in which a test fails, in terms that hold from one commit to the next. */
export type Symptom = { step: number } & (
  | ({ type: 'finding' } & FindingIdentity)
  | { type: 'case'; path: string[] }
  | { type: 'failure'; text: string; blur: Blur }
);

/** How much of a failure's wording is left out, because it differs between runs. */
const blurs = ['none', 'numbers', 'reason'] as const;
type Blur = (typeof blurs)[number];

const unexcused = ({ findings }: TestResult): FindingResult[] => findings.filter(({ excused }) => !excused);

/** Where and why a test failed other than by a finding, in words that do not change from one commit to the next. */
function failureOf({ result, stuck }: Outcome): { step: number; text: string; kind?: FailureKind } | undefined {
  if (result.status !== 'fail') return undefined;
  if (stuck) return { step: 0, text: stuck === 'boot' ? 'the kernel does not boot' : 'it does not build' };
  const failure = result.failures?.find(({ kind }) => kind !== 'finding');
  if (!failure) return undefined;
  const within = failure.within?.map((label) => label.replace(/\d+ of/, 'N of'));
  const text = headLines({ ...failure, within, alongside: undefined })
    .join('\n')
    .replaceAll(result.kernel?.release ?? '\0', 'RELEASE')
    .replace(/\b(0x)?[0-9a-f]{16}\b|\+0x[0-9a-f]+\/0x[0-9a-f]+/g, '');
  return { step: phaseRank(failure.phase), text, kind: failure.kind };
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
  ).map((finding): Symptom => ({ ...finding, type: 'finding', step: phaseRank(finding.step) }));
  const failure = title === undefined && outcome.stuck !== 'build' ? failureOf(outcome) : undefined;
  // A step that a crash cut short, or a boot that a panic did, says no more than the finding does.
  const crashed = result.findings.some(isCrash);
  if (!failure || (crashed && findings.length > 0)) return findings;
  const cases = innermostFailures(result.cases ?? []);
  if (cases.length > 0)
    return [...findings, ...cases.map(({ path }): Symptom => ({ type: 'case', path, step: failure.step }))];
  // A figure that is out of bounds is the same failure whatever the figure, and so is a timeout.
  const blur = ['bound', 'timeout', 'wait', 'hang'].includes(failure.kind ?? '') ? 'numbers' : 'none';
  return [...findings, { type: 'failure', step: failure.step, text: failure.text, blur }];
}

const samePath = (a: string[], b: string[]): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Whether a run has a symptom. */
export function shows(outcome: Outcome, symptom: Symptom): boolean {
  const { findings, cases = [] } = outcome.result;
  if (symptom.type === 'finding') return findings.some((it) => matchesAcrossBuilds(it, symptom));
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
  if (others.length > 0 && result.failures?.some(({ variant }) => variant)) return false;
  const failure = failureOf(outcome);
  if (symptom.type === 'finding') {
    const blinded = others.length > 0 && hasNote(result, 'detector-off');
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
