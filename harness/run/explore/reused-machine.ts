import { KernelLog } from '../../agent/kernel-log.js';
import type { FaultPoint } from '../../spec/suite/faults.js';
import type { Machine } from '../../target/target.js';
import type { Session } from '../engine/session.js';
import type { Job } from '../plan/job.js';
import { Injector } from './injector.js';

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
  return { ...job, payload: { ...job.payload, files, inTree: [], userland: undefined } };
}

/**
 * One machine for many trials of a fault sweep, each with its own set-up and teardown. That is much faster than a
 * fresh kernel, for which the emulator has translated no code yet.
 */
export class ReusedMachine implements AsyncDisposable {
  #running?: { machine: Machine; injector: Injector };

  /** With `verbose`, the kernel prints the stack of the allocation that fails. */
  constructor(
    private readonly job: Job,
    private readonly verbose: boolean,
  ) {}

  /** Whether the next trial gets a fresh kernel. */
  get fresh(): boolean {
    return this.#running === undefined;
  }

  /** Returns the job for the next trial, in which the allocation `point` fails, and the injector that fails it. */
  async next(point?: FaultPoint): Promise<{ job: Job; injector: Injector }> {
    const job = this.fresh ? this.job : withoutModuleFiles(this.job);
    this.#running ??= { machine: await job.launcher.start(), injector: new Injector(job.kernel, this.verbose) };
    const { machine, injector } = this.#running;
    if (injector.session) carryOn(injector.session);
    injector.point = point;
    // The session of every trial adds its listeners to the agent.
    machine.agent.setMaxListeners(0);
    const machines = { start: async () => ({ machine, async [Symbol.asyncDispose](): Promise<void> {} }) };
    return { job: { ...job, machines, detectors: [injector, ...job.detectors] }, injector };
  }

  /** Stops the machine. A later trial starts a new one. */
  async [Symbol.asyncDispose](): Promise<void> {
    const machine = this.#running?.machine;
    this.#running = undefined;
    await machine?.[Symbol.asyncDispose]();
  }
}
