import { KernelLog } from '../../agent/kernel-log.js';
import { isWrongAnswer } from '../../results/failures.js';
import type { Failure } from '../../results/results.js';
import type { Machine } from '../../target/target.js';
import type { Session } from '../engine/session.js';
import type { Trial } from '../engine/trial.js';
import type { Detector, Job } from '../plan/job.js';

/** Prepares a machine for the next trial, which inherits the log lines that the last session did not read. */
function carryOn({ agent, journal }: Session): void {
  const { lines, next } = agent.log;
  agent.log = new KernelLog(next);
  agent.log.lines.push(...lines.slice(journal.at(-1)?.index));
  void agent.hello();
}

/** After its first trial a machine has its userland and the module files, and the kernel's own modules are loaded. */
function withoutModuleFiles(job: Job): Job {
  const files = job.payload.files.filter(
    ({ path }) => !/^\/lib\/modules\/([^/]+\.ko|[^/]+\/modules\.[a-z.]+)$/.test(path),
  );
  return { ...job, payload: { ...job.payload, files, inTree: [], i2c: [], userland: undefined } };
}

/** Whether a step gave a wrong answer, or waited for something that did not happen. The kernel is then still sound. */
export const isFair = (it: Failure): boolean =>
  isWrongAnswer(it) || (typeof it.phase === 'number' && (it.kind === 'timeout' || it.kind === 'wait'));

/** Drops what a second run on one kernel suffers only because the first left a file or a node behind. */
export function withoutClashes(trial: Trial): Trial {
  const takenName = /duplicate filename|already (?:registered|exists|present)|-EEXIST/;
  return {
    ...trial,
    failures: trial.failures.filter((it) => !isFair(it) && it.kind !== 'load'),
    findings: trial.findings.filter(({ kind, report }) => kind !== 'warning' || !takenName.test(report)),
  };
}

/**
 * One machine for many trials, each with its own set-up and teardown. That is much faster than a fresh kernel, for
 * which the emulator has translated no code yet.
 */
export class ReusedMachine<Own extends Detector & { session?: Session }> implements AsyncDisposable {
  #running?: { machine: Machine; detector: Own };

  /** Each machine gets a detector of its own, which has to keep the session of the latest trial. */
  constructor(
    private readonly job: Job,
    private readonly makeDetector: () => Own,
  ) {}

  /** Whether the next trial gets a fresh kernel. */
  get fresh(): boolean {
    return this.#running === undefined;
  }

  /** Returns the job for the next trial, and its machine's detector. */
  async next(): Promise<{ job: Job; detector: Own }> {
    const job = this.fresh ? this.job : withoutModuleFiles(this.job);
    this.#running ??= { machine: await job.launcher.start(), detector: this.makeDetector() };
    const { machine, detector } = this.#running;
    if (detector.session) carryOn(detector.session);
    // The session of every trial adds its listeners to the agent.
    machine.agent.setMaxListeners(0);
    const machines = { start: async () => ({ machine, async [Symbol.asyncDispose](): Promise<void> {} }) };
    return { job: { ...job, machines, detectors: [detector, ...job.detectors] }, detector };
  }

  /** Stops the machine. A later trial starts a new one. */
  async [Symbol.asyncDispose](): Promise<void> {
    const machine = this.#running?.machine;
    this.#running = undefined;
    await machine?.[Symbol.asyncDispose]();
  }
}
