import type { LogLine } from '../findings/finding.js';
import { parseReports } from '../findings/parse.js';
import { silencedDetectors } from '../findings/silenced.js';
import { formatDuration } from '../host/progress.js';
import { failsAny } from '../spec/faults.js';
import type { Condition } from '../target/target.js';
import { allSteps, type Failure } from './action.js';
import { harmRecorded, reportsOf, symbolsOf, transcript, wholeLog } from './evidence.js';
import { diagnoseTimeout } from './hang.js';
import type { Job } from './job.js';
import { type Judgement, judge } from './judge.js';
import { listCases } from './ktap/cases.js';
import { runSteps, setUp, tearDown } from './phases.js';
import type { CaseResult, Phase } from './results.js';
import { heading } from './sequence.js';
import { type Halt, Session } from './session.js';

/** Something that went wrong in a trial, other than a finding. */
export interface Trouble {
  /** A wrong answer; no answer; or the host's fault. */
  type: 'mismatch' | 'halt' | 'error';
  phase: Phase;
  message: string;
}

/** One run of a test on one fresh kernel. */
export interface Trial extends Judgement {
  troubles: Trouble[];
  notes: string[];
  silenced: string[];
  cases: CaseResult[];
  transcript: string;
}

/** With the diagnosis, it keeps the end of a test within 5 s of its timeout. */
const afterTimeoutMs = 4000;

const phaseName = (phase: Phase): string => (typeof phase === 'number' ? `step ${phase}` : phase);

function describeFailure(session: Session, { step, within = [], message }: Failure): string {
  const place = [phaseName(session.phase), ...within].join(', ');
  return [
    step ? `${place}, ${heading(step)}\n${message}` : `${place}: ${message}`,
    ...(step ? session.epilogue : []),
  ].join('\n');
}

/** What was under way on each lane; of requests that were sent ahead, the first. */
function describeHalt(session: Session): (why: string) => string {
  const activities = [...session.activities].filter(
    (it, index, all) => all.findIndex(({ lane }) => lane === it.lane) === index,
  );
  const headings = activities.map((activity) => `${phaseName(session.phase)}, ${activity.heading()}`);
  const progress = activities.flatMap((activity) => activity.progress?.() ?? []);
  return (why) => [...(headings.length > 0 ? headings : [phaseName(session.phase)]), why, ...progress].join('\n');
}

async function runPhases(
  session: Session,
  job: Job,
  variant: string | undefined,
  prepare: () => Promise<Failure | undefined>,
): Promise<{ troubles: Trouble[]; readToEnd: boolean }> {
  const troubles: Trouble[] = [];
  let mustEndBy: number | undefined;
  let usable = true;

  async function halted(halt: Halt): Promise<void> {
    const [describe, { phase }] = [describeHalt(session), session];
    let why = halt.type === 'timeout' ? `timed out after ${formatDuration(halt.ms)}` : halt.why;
    if (halt.type === 'timeout' && mustEndBy === undefined) {
      mustEndBy = performance.now() + afterTimeoutMs;
      const diagnosis = await diagnoseTimeout(session, symbolsOf(job.kernel, session.modules.symbols));
      why += `: ${diagnosis.why}`;
      usable = diagnosis.recoverable;
    }
    const lost = session.lostToEnvironment;
    troubles.push({ type: lost ? 'error' : 'halt', phase, message: describe(lost ?? why) });
    usable &&= !session.end;
  }

  /** Returns whether the phase ran to its end, well or not. */
  async function attempt(ms: number, work: (signal: AbortSignal) => Promise<Failure | undefined>): Promise<boolean> {
    const outcome = await session.supervise(ms, work);
    if (outcome.halt) await halted(outcome.halt);
    else if (outcome.value)
      troubles.push({ type: 'mismatch', phase: session.phase, message: describeFailure(session, outcome.value) });
    return !outcome.halt;
  }

  const { test, defaultTimeout } = job;
  // Loading and unloading are no part of a stated timeout, but a longer one is taken to hold for them too.
  const otherPhases = Math.max(defaultTimeout, test.timeout ?? 0);
  // A step's own timeout is kept as written, so the default for the whole must leave room for it.
  const stated = allSteps(test.steps).reduce((sum, step) => sum + (step.timeout ?? 0), 0);
  await attempt(otherPhases, prepare);
  if (troubles.length === 0)
    await attempt(test.timeout ?? Math.min(defaultTimeout + stated, 2 ** 31 - 1), (signal) =>
      runSteps(session, job, variant, signal),
    );
  if (!usable) return { troubles, readToEnd: false };

  session.enter('teardown');
  // A sweep forgives a timeout, so its teardown still decides.
  if (mustEndBy === undefined || failsAny(test.faults)) {
    mustEndBy = undefined;
    return {
      troubles,
      readToEnd: await attempt(otherPhases + (job.leaks?.extraMs ?? 0), () => tearDown(session, job)),
    };
  }
  // The test has its verdict; a teardown can only add findings, in what time is left.
  const outcome = await session.supervise(Math.max(mustEndBy - performance.now(), 1), () => tearDown(session, job));
  return { troubles, readToEnd: !outcome.halt };
}

/** Any report counts as harm, even one that the spec expects, and so does a teardown that failed. */
function conditionAfter(session: Session, log: LogLine[], troubles: Trouble[], readToEnd: boolean): Condition {
  if (session.reports.length > 0 || parseReports(log).length > 0) return 'harmed';
  if (troubles.some(({ type }) => type === 'error')) return 'unknown';
  return readToEnd && !troubles.some(({ phase }) => phase === 'teardown') ? 'clean' : 'harmed';
}

/** Runs a test once, on a machine of its own. */
export async function runTrial(job: Job, variant: string | undefined, signal: AbortSignal): Promise<Trial> {
  const start = await job.machines.start();
  await using machine = start.machine;
  const session = new Session(machine, job.payload.modules);
  for (const watcher of job.watchers) await watcher.started?.(session, job);
  const { troubles, readToEnd } = await runPhases(session, job, variant, () => setUp(session, job, start));
  for (const watcher of job.watchers) await watcher.ended?.(session, job);
  signal.throwIfAborted();
  const { hole } = session.agent.log;
  if (hole)
    troubles.push({ type: 'error', phase: session.phase, message: `${hole}, so a finding may have been missed` });

  const log = wholeLog(session, readToEnd);
  const reports = reportsOf(session, log);
  const harm = reports.length === 0 && harmRecorded(session);
  if (harm) {
    const message = `the kernel is tainted by ${harm}, yet its log holds no report that kernrig knows; read the log`;
    troubles.push({ type: 'mismatch', phase: 'teardown', message });
  }
  machine.leave?.(conditionAfter(session, log, troubles, readToEnd));
  const judgement = await judge(
    // Allocation profiling logs at unload whether or not the test wants leaks looked for.
    reports.filter(({ report }) => job.leaks || report.kind !== 'leak'),
    job.test.findings,
    symbolsOf(job.kernel, session.modules.symbols),
  );
  // A crash or hang that the spec expects leaves its step without an answer. Steps after it would never have run.
  const last = job.test.steps.length;
  const fatalBeforeTeardown = reports.some(({ report, step }) => report.fatal && step !== 'teardown');
  const excused = ({ type, phase }: Trouble): boolean =>
    type === 'halt' && judgement.expectedFatal && (phase === 'teardown' || (phase === last && fatalBeforeTeardown));
  return {
    ...judgement,
    troubles: troubles.filter((trouble) => !excused(trouble)),
    notes: session.notes,
    cases: listCases(session.ktap.flatMap((read) => read())),
    silenced: silencedDetectors([...machine.bootLog, ...log]),
    transcript: transcript(session, log),
  };
}
