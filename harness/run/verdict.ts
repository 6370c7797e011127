import { failsAny, formatFault } from '../spec/faults.js';
import type { FindingRule } from '../spec/finding-rules.js';
import type { ExploreOptions } from './action.js';
import { builtInDetectors } from './detectors.js';
import type { Job } from './job.js';
import { describeRule } from './judge.js';
import { whyAllSkipped } from './ktap/cases.js';
import type { CaseResult, FindingResult, TestResult } from './results.js';
import { sweep } from './sweep.js';
import { runTrial } from './trial.js';

/** How a test went. `replay` holds the options that repeat its failure, and `log` the text of its log. */
export type Verdict = Pick<TestResult, 'status' | 'message'> &
  Partial<Pick<TestResult, 'notes' | 'detectors' | 'findings' | 'cases'>> & {
    replay?: string[];
    log?: string;
    unbooted?: true;
  };

/** A finding on one line. */
export function describeFinding({ title, file, line, step, fault }: FindingResult): string {
  const when = `${typeof step === 'number' ? `step ${step}` : step}${fault ? `, with ${formatFault(fault)}` : ''}`;
  return `${title}${file ? ` at ${file}:${line}` : ''} (${when})`;
}

const sameFinding = (a: FindingResult, b: FindingResult): boolean =>
  a.title === b.title && a.file === b.file && a.line === b.line && a.step === b.step && a.excused === b.excused;

/** Runs a test, once for each variant if a step explores, and weighs the evidence. */
export async function runTest(job: Job, options: ExploreOptions, signal: AbortSignal): Promise<Verdict> {
  const { steps, vars, findings: rules } = job.test;
  const exploring = steps.findIndex((step) => step.action.explore);
  const exploration = steps[exploring]?.action.explore?.(options);
  const findings: FindingResult[] = [];
  const [notes, silenced, seen] = [
    new Set(exploration?.note ? [exploration.note] : []),
    new Set<string>(),
    new Set<FindingRule>(),
  ];
  const failedVariants: { variant: string; message: string }[] = [];
  let log = '';
  let cases: CaseResult[] = [];

  const conclude = (status: Verdict['status'], reasons: string[], replay?: string[]): Verdict => {
    const detectors = [...builtInDetectors(job.kernel.config, job.cmdline), ...(job.leaks ? [job.leaks.name] : [])];
    for (const name of detectors.filter((it) => silenced.has(it)))
      notes.add(`${name} switched itself off, and saw nothing after that`);
    const active = detectors.filter((name) => !silenced.has(name));
    return {
      status,
      message: reasons.join('\n') || undefined,
      replay,
      notes: [...notes].slice(0, 20),
      detectors: active,
      findings,
      cases: cases.length > 0 ? cases : undefined,
      log,
    };
  };

  for (const variant of exploration?.variants ?? [undefined]) {
    const trial = await (failsAny(job.test.faults) ? sweep : runTrial)(job, variant, signal);
    log = `${log.length < 2 ** 22 ? log : ''}${variant ? `# order ${variant}\n` : ''}${trial.transcript}`;
    cases = trial.cases;
    for (const finding of trial.findings) {
      const earlier = findings.find((it) => sameFinding(it, finding));
      if (earlier) earlier.count += finding.count;
      else findings.push(finding);
    }
    for (const note of trial.notes) notes.add(note);
    for (const name of trial.silenced) silenced.add(name);
    for (const rule of trial.seen) seen.add(rule);

    const counted = trial.troubles.find(
      ({ type, phase }) => variant && type === 'mismatch' && typeof phase === 'number' && phase > exploring,
    );
    if (variant && counted) failedVariants.push({ variant, message: counted.message });
    const troubles = trial.troubles.filter((trouble) => trouble !== counted);
    const unexcused = trial.findings.filter((finding) => !finding.excused);
    if (troubles.length === 0 && unexcused.length === 0) continue;
    const reasons = [
      ...(variant ? [`in the order ${variant}:`] : []),
      ...troubles.map(({ message }) => message),
      ...unexcused.slice(0, 10).map(describeFinding),
    ];
    return conclude(
      troubles.some(({ type }) => type === 'error') ? 'error' : 'fail',
      reasons,
      variant ? ['--order', variant] : undefined,
    );
  }

  const explored = await exploration?.conclude(failedVariants, vars);
  const missing = rules.expect
    .filter((rule) => !seen.has(rule))
    .map((rule) => `the expected finding ${describeRule(rule)} did not appear`);
  const reasons = [...(explored ? [explored.message] : []), ...missing];
  const skipped = reasons.length === 0 && whyAllSkipped(cases);
  if (skipped) return conclude('skip', [skipped]);
  return conclude(reasons.length > 0 ? 'fail' : 'pass', reasons, explored?.replay);
}
