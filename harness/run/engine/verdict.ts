import { failedBy, failuresOfFindings, isWrongAnswer, phaseRank } from '../../results/failures.js';
import type { Note } from '../../results/notes.js';
import type { CaseResult, Failure, FindingResult, TestResult } from '../../results/results.js';
import { failsAny } from '../../spec/suite/faults.js';
import type { FindingRule } from '../../spec/suite/finding-rules.js';
import { builtInDetectors } from '../detectors/built-in.js';
import { confirmLeaks } from '../detectors/leaks/confirm.js';
import { sweep } from '../explore/sweep.js';
import type { Job } from '../plan/job.js';
import { whyAllSkipped } from '../steps/ktap/cases.js';
import type { ExploreOptions } from './action.js';
import { describeRule } from './judge.js';
import { runTrial, type Trial } from './trial.js';

/** How a test went. `replay` holds the options that repeat its failure, and `log` the text of its log. */
export type Verdict = Pick<TestResult, 'status' | 'failures' | 'message'> &
  Partial<Pick<TestResult, 'detectors' | 'findings' | 'cases'>> & {
    notes?: Note[];
    replay?: string[];
    log?: string;
    unbooted?: true;
  };

const sameFinding = (a: FindingResult, b: FindingResult): boolean =>
  a.title === b.title && a.file === b.file && a.line === b.line && a.step === b.step && a.excused === b.excused;

const mostPlainNotes = 20;

/** Every coded note, and the first few of the others. */
function fewNotes(notes: Note[]): Note[] {
  const plain = [...new Set(notes.filter((note) => typeof note === 'string'))].slice(0, mostPlainNotes);
  return notes.filter((note) => typeof note !== 'string' || plain.includes(note));
}

/** Runs a test, once for each variant if a step explores, and weighs the evidence. */
export async function runTest(job: Job, options: ExploreOptions, signal: AbortSignal): Promise<Verdict> {
  const { steps, vars, findings: rules } = job.test;
  const exploring = steps.findIndex((step) => step.action.explore);
  const exploration = steps[exploring]?.action.explore?.(options);
  const findings: FindingResult[] = [];
  const notes: Note[] = exploration?.note ? [exploration.note] : [];
  const [silenced, seen] = [new Set<string>(), new Set<FindingRule>()];
  const failedVariants: Failure[] = [];
  let log = '';
  let cases: CaseResult[] = [];

  const conclude = (failures: Failure[], replay?: string[]): Verdict => {
    const detectors = [
      ...builtInDetectors(job.kernel.config, job.cmdline),
      job.leaks?.name,
      job.findsLeftovers && 'leftover',
    ].filter((it) => typeof it === 'string');
    for (const name of detectors.filter((it) => silenced.has(it)))
      notes.push({ code: 'detector-off', text: `${name} switched itself off, and saw nothing after that` });
    const upset = failures.some(({ kind }) => kind === 'environment');
    return {
      status: upset ? 'error' : failures.length > 0 ? 'fail' : 'pass',
      ...failedBy(failures),
      replay,
      notes: fewNotes(notes),
      detectors: detectors.filter((name) => !silenced.has(name)),
      findings,
      cases: cases.length > 0 ? cases : undefined,
      log,
    };
  };

  for (const variant of exploration?.variants ?? [undefined]) {
    const run = (it: Job): Promise<Trial> => (failsAny(it.test.faults) ? sweep : runTrial)(it, variant, signal);
    const trial = await run(job);
    await confirmLeaks(trial, job, run);
    log = `${log.length < 2 ** 22 ? log : ''}${variant ? `# order ${variant}\n` : ''}${trial.transcript}`;
    cases = trial.cases;
    for (const finding of trial.findings) {
      const earlier = findings.find((it) => sameFinding(it, finding));
      if (earlier) earlier.count += finding.count;
      else findings.push(finding);
    }
    for (const note of trial.notes) notes.push(note);
    for (const name of trial.silenced) silenced.add(name);
    for (const rule of trial.seen) seen.add(rule);

    const counted = trial.failures.find((it) => variant && isWrongAnswer(it) && phaseRank(it.phase) > exploring);
    if (counted) failedVariants.push({ ...counted, variant });
    const failures = [...trial.failures.filter((it) => it !== counted), ...failuresOfFindings(findings)];
    if (failures.length > 0)
      return conclude(
        failures.map((it) => ({ ...it, variant })),
        variant ? ['--order', variant] : undefined,
      );
  }

  const explored = await exploration?.conclude(failedVariants, vars);
  const missing = rules.expect
    .filter((rule) => !seen.has(rule))
    .map(
      (rule): Failure => ({
        kind: 'missing-finding',
        text: `the expected finding ${describeRule(rule)} did not appear`,
      }),
    );
  const verdict = conclude([...(explored ? [explored.failure] : []), ...missing], explored?.replay);
  const skipped = verdict.status === 'pass' && whyAllSkipped(cases);
  return skipped ? { ...verdict, status: 'skip', message: skipped } : verdict;
}
