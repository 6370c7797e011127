import { counted } from '../../base/counted.js';
import { CodeError, EnvironmentError, UsageError } from '../../base/errors.js';
import type { Progress } from '../../host/progress.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { runsToTrust } from '../../stats/reruns.js';
import { abbreviate, type Ends } from './history.js';
import { type BisectStrategy, briefly, type Judgement, type Quarry, skipFor } from './hunt.js';
import type { Outcome, Subject } from './subject.js';
import { describeSymptom, innocentIn, rulesOut, type Symptom, shows, symptomsOf, widen } from './symptom.js';

interface StepFailure extends Quarry {
  /** A commit is bad if it has any of them. */
  symptoms: Symptom[];
  innocent: string[];
  /** How many runs without a symptom make a commit good. */
  runs: number;
}

export interface FailureOptions {
  /** Hunt the findings whose title contains this, and nothing else. */
  finding?: string;
  repeat?: number;
}

/** The bad end is run so often, and further until it has failed so often, to learn how often it fails. */
const sampling = { runs: 10, sightings: 5, mostRuns: 50 };
/** How many passes at the bad end show that it is not bad; several tests share them. */
const patience = 30;

const times = (count: number): string => counted(count, 'run');

/** Refuses an end at which the test could not be tried. */
export function checkEnd(end: keyof Ends, commit: string, outcome: Outcome): void {
  const lead = `--${end} ${abbreviate(commit)} cannot be tested`;
  if (outcome.stuck === 'build') throw new CodeError(`${lead}: ${outcome.result.message}`);
  if (outcome.result.status === 'error') throw new EnvironmentError(`${lead}: ${outcome.result.message}`);
}

/** Hunts the commit from which a test fails as it does at the bad end. */
export function failureHunt(
  subject: Subject,
  tests: readonly SelectedTest[],
  { good, bad }: Ends,
  { finding, repeat }: FailureOptions,
  progress: Progress,
): BisectStrategy<StepFailure> {
  // Runs from one snapshot share what happened before the first step, so a symptom there takes a boot for each.
  const runAt = async (commit: string, test: SelectedTest, symptoms: Symptom[]): Promise<Outcome> =>
    (
      await subject(
        commit,
        [test],
        symptoms.some(({ step }) => step === 0),
      )
    )[0] as Outcome;

  async function judge(
    commit: string,
    { test, symptoms, innocent, runs }: Omit<StepFailure, 'ends'>,
  ): Promise<Judgement> {
    const selected = tests.find(({ id }) => id === test) as SelectedTest;
    for (let [clean, unsure] = [0, 0]; clean < runs; ) {
      const outcome = await runAt(commit, selected, symptoms);
      const seen = symptoms.find((symptom) => shows(outcome, symptom));
      if (seen) return { mark: 'bad', reason: describeSymptom(seen), evidence: outcome };
      if (symptoms.every((symptom) => rulesOut(outcome, symptom, innocent))) clean++;
      else if (outcome.stuck || outcome.result.status === 'skip' || ++unsure >= clean + Math.min(runs, 3))
        return skipFor(outcome);
    }
    return { mark: 'good', reason: `not in ${times(runs)}` };
  }

  /** The tests that fail at the bad end, each with its first failure. */
  async function survey(): Promise<{ failing: [SelectedTest, Outcome][]; passes: number }> {
    const limit = repeat ?? Math.max(sampling.runs, Math.ceil(patience / tests.length));
    for (let passes = 1; ; passes++) {
      // The first pass may have had a lucky boot.
      const outcomes = await subject(bad, tests, passes > 1);
      const failing = outcomes.flatMap((outcome, index): [SelectedTest, Outcome][] =>
        symptomsOf(outcome, finding).length > 0 ? [[tests[index] as SelectedTest, outcome]] : [],
      );
      if (failing.length > 0) return { failing, passes };
      for (const outcome of outcomes) checkEnd('bad', bad, outcome);
      if (outcomes.every(({ result }) => result.status === 'skip'))
        throw new UsageError(`every test is skipped at --bad ${abbreviate(bad)}: ${briefly(outcomes[0] as Outcome)}`);
      if (passes < limit) continue;
      const titles = [...new Set(outcomes.flatMap(({ result }) => result.findings.map(({ title }) => title)))];
      const lack = finding === undefined ? 'no test fails' : `no finding's title contains "${finding}"`;
      const hint =
        titles.length > 0 ? `it has: ${titles.slice(0, 10).join('; ')}` : 'for a rare failure, raise --repeat';
      throw new UsageError(`--bad ${abbreviate(bad)} is not bad: ${lack} in ${times(limit)}; ${hint}`);
    }
  }

  /** Runs the bad end again, to learn what in its failure is steady and how often it comes. */
  async function study(test: SelectedTest, first: Outcome, found: Symptom[], passes: number) {
    const outcomes = [first];
    const now = () => {
      const symptoms = found.map((symptom) => widen(symptom, outcomes));
      const sightings = outcomes.filter((outcome) => symptoms.some((symptom) => shows(outcome, symptom))).length;
      return { symptoms, sightings, tried: outcomes.length + passes - 1 };
    };
    const enough = ({ sightings, tried }: ReturnType<typeof now>): boolean =>
      repeat === undefined
        ? tried >= sampling.mostRuns || (tried >= sampling.runs && sightings >= sampling.sightings)
        : tried >= repeat || sightings >= 2;
    while (!enough(now())) outcomes.push(await runAt(bad, test, found));
    return now();
  }

  async function confirm(): Promise<StepFailure> {
    progress.note(`confirming the bad end, ${abbreviate(bad)}`);
    const { failing, passes } = await survey();
    progress.note(`confirming the good end, ${abbreviate(good)}`);
    const notGood = (test: SelectedTest, reason: string): UsageError =>
      new UsageError(`--good ${abbreviate(good)} is not good for "${test.suite.name} › ${test.test.name}": ${reason}`);
    const atGood = await subject(
      good,
      failing.map(([test]) => test),
    );
    const candidates = failing.map(([test, outcome], index) => {
      const before = atGood[index] as Outcome;
      const innocent = innocentIn(before);
      const isNew = (symptom: Symptom): boolean => !shows(before, symptom) && rulesOut(before, symptom, innocent);
      return { test, outcome, before, innocent, found: symptomsOf(outcome, finding).filter(isNew) };
    });
    const [chosen, ...others] = candidates.filter(({ found }) => found.length > 0);
    if (!chosen) {
      for (const outcome of atGood) checkEnd('good', good, outcome);
      const { test, before } = candidates[0] as (typeof candidates)[number];
      const had = symptomsOf(before, finding).map(describeSymptom)[0];
      throw notGood(test, before.result.status === 'pass' ? `it has ${had}` : briefly(before));
    }
    if (others.length > 0)
      progress.note(`${others.length + 1} tests broke between the ends; taking the first, and --grep chooses another`);

    const { test, outcome, innocent, found } = chosen;
    const { symptoms, sightings, tried } = await study(test, outcome, found, passes);
    const description = `${test.suite.name} › ${test.test.name}: ${symptoms.slice(0, 3).map(describeSymptom).join('; or ')}`;
    const quarry = { test: test.id, description, symptoms, innocent, runs: repeat ?? runsToTrust(sightings, tried) };
    const verdict = await judge(good, quarry);
    if (verdict.unlucky) throw new EnvironmentError(`--good ${abbreviate(good)} cannot be tested: ${verdict.reason}`);
    if (verdict.mark !== 'good') throw notGood(test, verdict.reason);
    const reason = `in ${sightings} of ${times(tried)}`;
    return { ...quarry, ends: { good: verdict, bad: { mark: 'bad', reason, evidence: outcome } } };
  }

  return { confirm, judge };
}
