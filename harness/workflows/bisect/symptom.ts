import { isDeepStrictEqual } from 'node:util';
import { failureHeading, phaseRank } from '../../results/failures.js';
import { type FindingIdentity, isCrash, matchesAcrossBuilds } from '../../results/finding-identity.js';
import { hasNote } from '../../results/notes.js';
import { type FailureKind, unexcused } from '../../results/results.js';
import { innermostFailures } from '../../run/steps/ktap/cases.js';
import type { CommitRun } from './commit-tester.js';

/** One way in which a test fails, in a form that can be compared between commits. */
export type Symptom = { step: number } & (
  | ({ type: 'finding' } & FindingIdentity)
  | { type: 'case'; path: string[] }
  | { type: 'failure'; text: string; mask: Mask }
);

/** How much of a failure's wording is left out, because it differs between runs. */
const masks = ['none', 'numbers', 'reason'] as const;
type Mask = (typeof masks)[number];

/** A test's first failure other than a finding, with addresses and the kernel's release removed from its text. */
function failureOf({ result, stuck }: CommitRun): { step: number; text: string; kind?: FailureKind } | undefined {
  if (result.status !== 'fail') return undefined;
  if (stuck) return { step: 0, text: stuck === 'boot' ? 'the kernel does not boot' : 'it does not build' };
  const failure = result.failures?.find(({ kind }) => kind !== 'finding');
  if (!failure) return undefined;
  const within = failure.within?.map((label) => label.replace(/\d+ of/, 'N of'));
  const text = failureHeading({ ...failure, within, alongside: undefined })
    .join('\n')
    .replaceAll(result.kernel?.release ?? '\0', 'RELEASE')
    .replace(/\b(0x)?[0-9a-f]{16}\b|\+0x[0-9a-f]+\/0x[0-9a-f]+/g, '');
  return { step: phaseRank(failure.phase), text, kind: failure.kind };
}

function masked(text: string, mask: Mask): string {
  if (mask === 'reason') return text.replace(/\n.*/, '');
  return mask === 'numbers' ? text.replace(/\n.*/, (reason) => reason.replace(/[+-]?\d[\d.,]*/g, 'N')) : text;
}

/** The ways in which a run failed. With `title`, only the findings whose title contains it, excused or not. */
export function symptomsOf(run: CommitRun, title?: string): Symptom[] {
  const { result } = run;
  const findings = (
    title === undefined ? unexcused(result) : result.findings.filter((finding) => finding.title.includes(title))
  ).map((finding): Symptom => ({ ...finding, type: 'finding', step: phaseRank(finding.step) }));
  const failure = title === undefined && run.stuck !== 'build' ? failureOf(run) : undefined;
  // A step or a boot that was cut short by a crash adds nothing to the crash's own finding.
  const crashed = result.findings.some(isCrash);
  if (!failure || (crashed && findings.length > 0)) return findings;
  const cases = innermostFailures(result.cases ?? []);
  if (cases.length > 0)
    return [...findings, ...cases.map(({ path }): Symptom => ({ type: 'case', path, step: failure.step }))];
  // A missed bound or a timeout is the same failure whatever its numbers are.
  const mask = ['bound', 'timeout', 'wait', 'hang'].includes(failure.kind ?? '') ? 'numbers' : 'none';
  return [...findings, { type: 'failure', step: failure.step, text: failure.text, mask }];
}

export function shows(run: CommitRun, symptom: Symptom): boolean {
  const { findings, cases = [] } = run.result;
  if (symptom.type === 'finding') return findings.some((it) => matchesAcrossBuilds(it, symptom));
  if (symptom.type === 'case')
    return cases.some(({ path, status }) => status === 'fail' && isDeepStrictEqual(path, symptom.path));
  const text = failureOf(run)?.text;
  return text !== undefined && masked(text, symptom.mask) === masked(symptom.text, symptom.mask);
}

/** Masks just enough of a symptom's text for it to match every run in which the same step failed. */
export function widen(symptom: Symptom, runs: readonly CommitRun[]): Symptom {
  if (symptom.type !== 'failure') return symptom;
  const alike = runs.filter((run) => shows(run, { ...symptom, mask: 'reason' }));
  const fits = (mask: Mask): boolean => alike.every((run) => shows(run, { ...symptom, mask }));
  return { ...symptom, mask: masks.slice(masks.indexOf(symptom.mask)).find(fits) ?? 'reason' };
}

/** The titles of a run's findings and the text of its failure. The search ignores those of the good end. */
export function preexistingIn(run: CommitRun): string[] {
  return [...run.result.findings.map(({ title }) => title), ...[failureOf(run)?.text ?? []].flat()];
}

/**
 * Whether a run that lacks a symptom proves its absence. It does not if it failed before the symptom's step, or if it
 * has a finding that may hide the symptom or be the symptom under another title.
 */
export function rulesOut(run: CommitRun, symptom: Symptom, preexisting: readonly string[]): boolean {
  const { result } = run;
  const own =
    symptom.type === 'case' ? result.cases?.find(({ path }) => isDeepStrictEqual(path, symptom.path)) : undefined;
  if (own) return own.status === 'pass';
  if (result.status !== 'fail') return result.status === 'pass';
  const others = unexcused(result).filter(({ title }) => !preexisting.includes(title));
  // The orders after this one never ran.
  if (others.length > 0 && result.failures?.some(({ variant }) => variant)) return false;
  const failure = failureOf(run);
  if (symptom.type === 'finding') {
    const blinded = others.length > 0 && hasNote(result, 'detector-off');
    if (blinded || others.some(({ kind }) => kind === symptom.kind)) return false;
    // A reproducer may fail even on a kernel that does not have its bug.
    if (failure?.step === symptom.step && !run.stuck && preexisting.includes(failure.text)) return true;
  }
  return (failure?.step ?? Number.POSITIVE_INFINITY) > symptom.step;
}

export function describeSymptom(symptom: Symptom): string {
  if (symptom.type === 'finding') return symptom.title;
  if (symptom.type === 'case') return `not ok: ${symptom.path.join(' › ')}`;
  return (symptom.mask === 'reason' ? masked(symptom.text, 'reason') : symptom.text).replace('\n', ': ');
}
