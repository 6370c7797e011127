import { basename } from 'node:path';
import { signalName, signals } from '../../agent/errno.js';
import type { Report } from '../../findings/report.js';
import type { Session } from '../engine/session.js';
import type { Detector, Job } from '../plan/job.js';
import { selftestRoot } from '../steps/ktap/selftests.js';

// A shell drops the status of most commands in a pipeline, a substitution or the background. The kernel still logs
// every crash, because `kernel.print-fatal-signals` is set while a test runs.

/** A program's crash, as the kernel logged it. */
export interface Crash {
  /** The index of the line in the session's log. */
  index: number;
  /** The name of the task, which is at most 15 bytes long. */
  task: string;
  /** The name of the executable, which old kernels leave out. */
  file?: string;
  signal: number;
}

/**
 * The kernel also logs SIGQUIT, SIGXCPU and SIGXFSZ, but a user or a resource limit sends those to a correct program.
 */
const crashSignals = ['SIGSEGV', 'SIGBUS', 'SIGILL', 'SIGFPE', 'SIGABRT', 'SIGTRAP', 'SIGSYS'].map((it) => signals[it]);

const announcement = /^(?:(?:(.*?): )?(.*): )?potentially unexpected fatal signal (\d+)\.$/;

/** The crashes in a session's log, starting at the line `from`. */
export function crashesSince({ agent }: Session, from: number): Crash[] {
  const { lines } = agent.log;
  return lines.slice(from).flatMap(({ text }, offset) => {
    const match = text.includes('fatal signal') && announcement.exec(text);
    if (!match || !crashSignals.includes(Number(match[3]))) return [];
    const index = from + offset;
    // If the first line has no name, the register dump that follows has it.
    const heads = lines.slice(index + 1, index + 20).filter(({ caller }) => caller === lines[index]?.caller);
    const task =
      match[2] ??
      heads.map((it) => /^CPU: .* Comm: (.*?) (?:Kdump|Not tainted|Tainted)/.exec(it.text)?.[1]).find(Boolean);
    return { index, task: task ?? 'a program', file: match[1], signal: Number(match[3]) };
  });
}

/** Keeps crashes from becoming findings, because a step has judged them. */
export function excuseCrashes(session: Session, crashes: readonly Crash[]): void {
  for (const { index } of crashes) session.refuted.add(index);
}

/**
 * Runs one of the kernel's selftests. Many have children that crash on purpose, so only the selftest's status counts.
 */
export async function asSelftest<T>(session: Session, run: () => Promise<T>): Promise<T> {
  const span = { from: session.agent.log.lines.length, to: Number.POSITIVE_INFINITY };
  session.selftestSpans.push(span);
  const result = await run();
  span.to = session.agent.log.lines.length;
  return result;
}

function isSentBySuite({ task, file }: Crash, { payload }: Job): boolean {
  const names = payload.files.filter(({ path }) => !path.startsWith(selftestRoot)).map(({ path }) => basename(path));
  return names.some((name) => name === file || name.slice(0, 15) === task);
}

/**
 * A selftest judges its own children, and a runner also has programs that do not belong to the test. A userland may have
 * a program of any name, so with one every crash counts.
 */
function belongsToTest(crash: Crash, session: Session, job: Job): boolean {
  if (session.selftestSpans.some(({ from, to }) => crash.index >= from && crash.index < to))
    return isSentBySuite(crash, job);
  const isApplet = crash.file === undefined ? job.payload.applets.includes(crash.task) : crash.file === 'busybox';
  return job.launcher.can.isolate || job.payload.userland !== undefined || isApplet || isSentBySuite(crash, job);
}

/** Makes a finding of each crash that no step has judged. */
export const crashDetector: Detector = {
  async ended(session, job) {
    for (const crash of crashesSince(session, 0)) {
      const { index, task, file, signal } = crash;
      if (session.refuted.has(index) || !belongsToTest(crash, session, job)) continue;
      const title = `${file === undefined || file === 'busybox' ? task : file} crashed with ${signalName(signal)}`;
      const text = `${title}\nif it is meant to, add "findings: { allow: [{ kind: program-crash }] }" to the test`;
      const report: Report = { kind: 'program-crash', title, text, index, frames: [], fatal: false };
      session.reports.push({ report, step: session.phaseOf(index) });
    }
    return undefined;
  },
};
