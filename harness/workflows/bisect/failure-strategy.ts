import { counted } from '../../base/counted.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import type { Progress } from '../../host/progress.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { isSampledEnough, isTooUnclear, runsToReproduce, runsToTrust } from '../../stats/reruns.js';
import type { CommitRun, CommitTester } from './commit-tester.js';
import { abbreviate, type Ends } from './history.js';
import { type BisectStrategy, type CommitVerdict, checkEnd, type Regression, skipFor, whyFailed } from './strategy.js';
import { describeSymptom, preexistingIn, rulesOut, type Symptom, shows, symptomsOf, widen } from './symptom.js';

interface FailureRegression extends Regression {
  /** A commit is bad if it has any of these symptoms. */
  symptoms: Symptom[];
  preexisting: string[];
  /** How many runs without a symptom make a commit good. */
  runs: number;
}

const times = (count: number): string => counted(count, 'run');

/** Searches for the first commit that fails as the bad end does. With `finding`, only titles that contain it count. */
export function failureStrategy(
  testAt: CommitTester,
  tests: readonly SelectedTest[],
  { good, bad }: Ends,
  { finding, repeat }: { finding?: string; repeat?: number },
  progress: Progress,
): BisectStrategy<FailureRegression> {
  // Runs from one snapshot share their boot and set-up, so a symptom in that phase needs a fresh boot each time.
  async function runAt(commit: string, test: SelectedTest, symptoms: Symptom[]): Promise<CommitRun> {
    const freshBoots = symptoms.some(({ step }) => step === 0);
    return (await testAt(commit, [test], freshBoots))[0] as CommitRun;
  }

  async function judge(
    commit: string,
    { test, symptoms, preexisting, runs }: Omit<FailureRegression, 'ends'>,
  ): Promise<CommitVerdict> {
    const selected = tests.find(({ id }) => id === test) as SelectedTest;
    for (let [clean, unclear] = [0, 0]; clean < runs; ) {
      const run = await runAt(commit, selected, symptoms);
      const seen = symptoms.find((symptom) => shows(run, symptom));
      if (seen) return { mark: 'bad', reason: describeSymptom(seen), evidence: run };
      if (symptoms.every((symptom) => rulesOut(run, symptom, preexisting))) clean++;
      else if (run.stuck || run.result.status === 'skip' || isTooUnclear(++unclear, clean, runs)) return skipFor(run);
    }
    return { mark: 'good', reason: `not in ${times(runs)}` };
  }

  /** The tests that fail at the bad end, each with its first failure. */
  async function findFailing(): Promise<{ failing: [SelectedTest, CommitRun][]; passes: number }> {
    const limit = repeat ?? runsToReproduce(tests.length);
    for (let passes = 1; ; passes++) {
      // Later passes boot afresh, since the failure may depend on something that the snapshot's boot lacked.
      const results = await testAt(bad, tests, passes > 1);
      const failing = results.flatMap((run, index): [SelectedTest, CommitRun][] =>
        symptomsOf(run, finding).length > 0 ? [[tests[index] as SelectedTest, run]] : [],
      );
      if (failing.length > 0) return { failing, passes };
      for (const run of results) checkEnd('bad', bad, run);
      if (results.every(({ result }) => result.status === 'skip'))
        throw new UsageError(
          `every test is skipped at --bad ${abbreviate(bad)}: ${whyFailed(results[0] as CommitRun)}`,
        );
      if (passes < limit) continue;
      const titles = [...new Set(results.flatMap(({ result }) => result.findings.map(({ title }) => title)))];
      const lack = finding === undefined ? 'no test fails' : `no finding's title contains "${finding}"`;
      const hint =
        titles.length > 0 ? `it has: ${titles.slice(0, 10).join('; ')}` : 'for a rare failure, raise --repeat';
      throw new UsageError(`--bad ${abbreviate(bad)} is not bad: ${lack} in ${times(limit)}; ${hint}`);
    }
  }

  /** Reruns the bad end, to learn how often it fails and which parts of the failure repeat. */
  async function sample(test: SelectedTest, first: CommitRun, found: Symptom[], passes: number) {
    for (const results = [first]; ; results.push(await runAt(bad, test, found))) {
      const symptoms = found.map((symptom) => widen(symptom, results));
      const sightings = results.filter((run) => symptoms.some((symptom) => shows(run, symptom))).length;
      const tried = results.length + passes - 1;
      if (isSampledEnough(sightings, tried, repeat)) return { symptoms, sightings, tried };
    }
  }

  async function confirm(): Promise<FailureRegression> {
    progress.note(`confirming the bad end, ${abbreviate(bad)}`);
    const { failing, passes } = await findFailing();
    progress.note(`confirming the good end, ${abbreviate(good)}`);
    const notGood = (test: SelectedTest, reason: string): UsageError =>
      new UsageError(`--good ${abbreviate(good)} is not good for "${test.suite.name} › ${test.test.name}": ${reason}`);
    const failingTests = failing.map(([test]) => test);
    const atGood = await testAt(good, failingTests);
    const candidates = failing.map(([test, run], index) => {
      const before = atGood[index] as CommitRun;
      const preexisting = preexistingIn(before);
      const isNew = (symptom: Symptom): boolean => !shows(before, symptom) && rulesOut(before, symptom, preexisting);
      return { test, run, before, preexisting, found: symptomsOf(run, finding).filter(isNew) };
    });
    const [chosen, ...others] = candidates.filter(({ found }) => found.length > 0);
    if (!chosen) {
      for (const run of atGood) checkEnd('good', good, run);
      const { test, before } = candidates[0] as (typeof candidates)[number];
      const had = symptomsOf(before, finding).map(describeSymptom)[0];
      throw notGood(test, before.result.status === 'pass' ? `it has ${had}` : whyFailed(before));
    }
    if (others.length > 0)
      progress.note(`${others.length + 1} tests broke between the ends; taking the first, and --grep chooses another`);

    const { test, run, preexisting, found } = chosen;
    const { symptoms, sightings, tried } = await sample(test, run, found, passes);
    const description = `${test.suite.name} › ${test.test.name}: ${symptoms.slice(0, 3).map(describeSymptom).join('; or ')}`;
    const runs = repeat ?? runsToTrust(sightings, tried);
    const regression = { test: test.id, description, symptoms, preexisting, runs };
    const verdict = await judge(good, regression);
    if (verdict.unlucky) throw new EnvironmentError(`--good ${abbreviate(good)} cannot be tested: ${verdict.reason}`);
    if (verdict.mark !== 'good') throw notGood(test, verdict.reason);
    const reason = `in ${sightings} of ${times(tried)}`;
    return { ...regression, ends: { good: verdict, bad: { mark: 'bad', reason, evidence: run } } };
  }

  return { confirm, judge };
}
