import type { LogLine } from '../../base/log-line.js';
import { parseReports } from '../../findings/parse.js';
import { silencedDetectors } from '../../findings/silenced.js';
import { formatDuration } from '../../host/progress.js';
import { isHalt, splitExplanation } from '../../results/failures.js';
import type { Note } from '../../results/notes.js';
import type { CaseResult, Failure, FindingResult } from '../../results/results.js';
import { failsAny } from '../../spec/suite/faults.js';
import type { Condition } from '../../target/target.js';
import { diagnoseTimeout } from '../detectors/hang.js';
import { unexplainedTaints } from '../detectors/taint.js';
import type { Job } from '../plan/job.js';
import { listCases } from '../steps/ktap/cases.js';
import { failUnreadCases } from '../steps/ktap/kernel-cases.js';
import { allSteps, type StepFailure } from './action.js';
import { bootReportsOf, reportsOf, symbolsOf, transcript, wholeLog } from './evidence.js';
import { watchForFlood } from './flood.js';
import { type JudgedFindings, judge } from './judge.js';
import { runSteps, setUp, tearDown } from './phases.js';
import { placeOf } from './sequence.js';
import { type Halt, Session } from './session.js';

/** One run of a test on one fresh kernel. */
export interface Trial extends JudgedFindings {
  /** The failures that are not findings. */
  failures: Failure[];
  /** Leaks that are still to be confirmed. */
  suspects: FindingResult[];
  notes: Note[];
  silenced: string[];
  cases: CaseResult[];
  transcript: string;
}

/** The time for the diagnosis and the teardown, so that a test ends within 5 s of its timeout. */
const afterTimeoutMs = 4000;

function asFailure({ phase, epilogue }: Session, { kind = 'answer', step, message, ...facts }: StepFailure): Failure {
  const explanation = [message, ...(step ? epilogue : [])].join('\n');
  return { kind, phase, step: step && placeOf(step), ...facts, ...splitExplanation(explanation) };
}

/** The step that each worker was running. Of steps that were sent ahead, the first counts. */
function underWay({ phase, activities }: Session): Omit<Failure, 'kind' | 'text'> {
  const firsts = [...activities].filter(
    (it, index, all) => all.findIndex(({ worker }) => worker === it.worker) === index,
  );
  const [step, ...alongside] = firsts.map((activity) => activity.step());
  const detail = firsts.flatMap((activity) => activity.progress?.() ?? []);
  return { phase, step, ...(alongside.length > 0 && { alongside }), ...(detail.length > 0 && { detail }) };
}

async function runPhases(
  session: Session,
  job: Job,
  variant: string | undefined,
  prepare: () => Promise<StepFailure | undefined>,
): Promise<{ failures: Failure[]; readToEnd: boolean }> {
  const failures: Failure[] = [];
  let mustEndBy: number | undefined;
  let usable = true;

  async function halted(halt: Halt): Promise<void> {
    const place = underWay(session);
    let kind: Failure['kind'] = halt.type === 'timeout' ? 'hang' : 'stop';
    let why = halt.type === 'timeout' ? `timed out after ${formatDuration(halt.ms)}` : halt.why;
    if (halt.type === 'timeout' && mustEndBy === undefined) {
      mustEndBy = performance.now() + afterTimeoutMs;
      const diagnosis = await diagnoseTimeout(session, symbolsOf(job.kernel, session.modules.symbols));
      why += `: ${diagnosis.why}`;
      kind = diagnosis.kind;
      usable = diagnosis.recoverable;
    }
    const lost = session.lostToEnvironment;
    failures.push({ kind: lost ? 'environment' : kind, ...place, text: lost ?? why });
    usable &&= !session.end;
  }

  /** Returns whether the phase ran to its end, with or without a failure. */
  async function attempt(
    ms: number,
    work: (signal: AbortSignal) => Promise<StepFailure | undefined>,
  ): Promise<boolean> {
    const outcome = await session.supervise(ms, work);
    if (outcome.halt) await halted(outcome.halt);
    else if (outcome.value) failures.push(asFailure(session, outcome.value));
    return !outcome.halt;
  }

  const { test, defaultTimeout } = job;
  // A test's `timeout` does not cover loading and unloading, but a timeout above the default extends their limit too.
  const otherPhases = Math.max(defaultTimeout, test.timeout ?? 0);
  // A step's own timeout holds as written, so the test's default timeout must leave room for it.
  const stated = allSteps(test.steps).reduce((sum, step) => sum + (step.timeout ?? 0), 0);
  await attempt(otherPhases, prepare);
  if (failures.length === 0)
    await attempt(test.timeout ?? Math.min(defaultTimeout + stated, 2 ** 31 - 1), (signal) =>
      runSteps(session, job, variant, signal),
    );
  if (!usable) return { failures, readToEnd: false };

  session.enter('teardown');
  // The detectors start only after the kernel's own modules are loaded.
  const neverStarted = failures.some(({ kind, module = '' }) => kind === 'load' && job.payload.inTree.includes(module));
  if (neverStarted)
    return { failures, readToEnd: await attempt(otherPhases, () => tearDown(session, { ...job, detectors: [] })) };
  // A fault sweep forgives a step's timeout, so there the teardown gets its full time.
  if (mustEndBy === undefined || failsAny(test.faults)) {
    mustEndBy = undefined;
    const limit = job.detectors.reduce((sum, { extraMs = 0 }) => sum + extraMs, otherPhases);
    return { failures, readToEnd: await attempt(limit, () => tearDown(session, job)) };
  }
  // The test has failed already. The teardown can only add findings, in the time that is left.
  const outcome = await session.supervise(Math.max(mustEndBy - performance.now(), 1), () => tearDown(session, job));
  return { failures, readToEnd: !outcome.halt };
}

/** Any kernel report counts as harm, even one that the spec expects, and so does a failed teardown. */
function conditionAfter(session: Session, log: LogLine[], failures: Failure[], readToEnd: boolean): Condition {
  if (session.reports.some(({ report }) => report.kind !== 'program-crash') || parseReports(log).length > 0)
    return 'harmed';
  if (failures.some(({ kind }) => kind === 'environment')) return 'unknown';
  return readToEnd && !failures.some(({ kind, phase }) => kind === 'taint' || phase === 'teardown')
    ? 'clean'
    : 'harmed';
}

/** Runs a test once. */
export async function runTrial(job: Job, variant: string | undefined, signal: AbortSignal): Promise<Trial> {
  await using start = await job.machines.start();
  const { machine } = start;
  const { modules, shell } = job.payload;
  const session = new Session(machine, modules, { ...shell, env: { ...shell.env, ...job.test.env } });
  for (const detector of job.detectors) await detector.started?.(session, job);
  await using _flood = watchForFlood(session, job);
  // The boot log is parsed while the guest serves its first request.
  setImmediate(bootReportsOf, machine);
  const { failures, readToEnd } = await runPhases(session, job, variant, () => setUp(session, job, start));
  for (const detector of job.detectors) await detector.ended?.(session, job);
  signal.throwIfAborted();
  const { whyIncomplete: hole } = session.agent.log;
  if (hole) failures.push({ kind: 'environment', text: `${hole}, so a finding may have been missed` });

  const log = wholeLog(session, readToEnd);
  failures.push(...failUnreadCases(session, log));
  const reports = reportsOf(session, log);
  // A refuted report has still set its taint flag.
  const logged = session.taint === 0 ? [] : [...reports.map(({ report }) => report), ...parseReports(log)];
  for (const cause of unexplainedTaints(session.taint, logged)) {
    const text = `the kernel is tainted by ${cause}, yet its log holds no report of that which kernrig knows; read the log`;
    failures.push({ kind: 'taint', text });
  }
  machine.leave(conditionAfter(session, log, failures, readToEnd));
  const symbols = symbolsOf(job.kernel, session.modules.symbols);
  const judgement = await judge(
    // Allocation profiling logs leaks at unload even if the test has `leaks: off`.
    reports.filter(({ report }) => job.leaks || report.kind !== 'leak'),
    job.test.findings,
    symbols,
  );
  const suspects = session.suspects.map((report) => ({ report: { ...report, index: 0 }, step: 'teardown' as const }));
  // An expected crash or hang leaves its step without a reply. That is excused only if no later step was left out.
  const last = job.test.steps.length;
  const fatalBeforeTeardown = reports.some(({ report, step }) => report.fatal && step !== 'teardown');
  const excused = (it: Failure): boolean =>
    isHalt(it) && judgement.expectedFatal && (it.phase === 'teardown' || (it.phase === last && fatalBeforeTeardown));
  return {
    ...judgement,
    failures: failures.filter((it) => !excused(it)),
    suspects: (await judge(suspects, job.test.findings, symbols)).findings,
    notes: session.notes,
    cases: listCases(session.ktap.flatMap((read) => read())),
    silenced: silencedDetectors([...machine.bootLog, ...log]),
    transcript: transcript(session, log),
  };
}
