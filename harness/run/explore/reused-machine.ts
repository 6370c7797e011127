import { KernelLog } from '../../agent/kernel-log.js';
import { isWrongAnswer } from '../../results/failures.js';
import type { FindingResult } from '../../results/results.js';
import type { FaultPoint } from '../../spec/suite/faults.js';
import type { Machine } from '../../target/target.js';
import { unexplainedTaints } from '../detectors/taint.js';
import type { Session } from '../engine/session.js';
import { runTrial, type Trial } from '../engine/trial.js';
import type { Job } from '../plan/job.js';
import { Injector } from './injector.js';

/** One run of a test in a fault sweep. */
export interface Round {
  trial: Trial;
  injector: Injector;
  /** Whether the kernel is as good as new after it. */
  sound: boolean;
}

/** Some allocators print a stack when they fail. That is no defect where kernrig made them. */
function announcesFailure({ title, stack }: FindingResult): boolean {
  return (
    /^(vmalloc error|page allocation failure)/.test(title) ||
    (title.startsWith('stack dump') && /^_*(pcpu_alloc|kmem_cache_create)/.test(stack[0]?.function ?? ''))
  );
}

/** Readies a session's machine for another. That gets what was logged since this one's last look, and waits for the agent. */
function carryOn({ agent, journal }: Session): void {
  const { lines, next } = agent.log;
  agent.log = new KernelLog(next);
  agent.log.lines.push(...lines.slice(journal.at(-1)?.index));
  void agent.hello();
}

/** A machine with all that it can do, except that the end of a trial does not stop it. */
function borrowed(machine: Machine): Machine {
  return new Proxy(machine, {
    get(_, key: keyof Machine): unknown {
      const member = key === Symbol.asyncDispose ? async (): Promise<void> => {} : machine[key];
      return typeof member === 'function' ? member.bind(machine) : member;
    },
  });
}

/** A machine that has had a round has these already. */
function withoutModuleFiles(job: Job): Job {
  const files = job.payload.files.filter(({ path }) => !/^\/lib\/modules\/[^/]+\.ko$/.test(path));
  return { ...job, payload: { ...job.payload, files, inTree: [] } };
}

/**
 * Runs a test again and again on one machine, each time with its set-up and teardown. That is much quicker
 * than a fresh kernel, whose emulator has translated no code yet.
 */
export class ReusedMachine implements AsyncDisposable {
  #machine?: Machine;
  #injector?: Injector;

  constructor(
    private readonly job: Job,
    private readonly variant: string | undefined,
    private readonly signal: AbortSignal,
    private readonly verbose: boolean,
  ) {}

  /** Whether the next round gets a fresh kernel. */
  get fresh(): boolean {
    return this.#machine === undefined;
  }

  async run(point?: FaultPoint): Promise<Round> {
    const job = this.fresh ? this.job : withoutModuleFiles(this.job);
    if (this.#injector?.session) carryOn(this.#injector.session);
    const machine = this.#machine ?? (await job.launcher.start());
    const injector = this.#injector ?? new Injector(job.kernel, this.verbose);
    [this.#machine, this.#injector, injector.point] = [machine, injector, point];
    // Each round's session listens to the agent.
    machine.agent.setMaxListeners(0);
    const machines = { start: async () => ({ machine: borrowed(machine) }), async offer(): Promise<void> {} };
    const trial = await runTrial(
      { ...job, machines, detectors: [injector, ...job.detectors] },
      this.variant,
      this.signal,
    );
    // A program may abort on the error that it is given, which is as fair as any other answer.
    if (point) trial.findings = trial.findings.filter((it) => !announcesFailure(it) && it.kind !== 'program-crash');
    const sound =
      trial.failures.every(isWrongAnswer) &&
      trial.findings.every(({ kind }) => kind === 'leak') &&
      unexplainedTaints(injector.session?.taint ?? 0, []).length === 0;
    if (!sound) await this[Symbol.asyncDispose]();
    return { trial, injector, sound };
  }

  /** Ends the machine; a later round starts another. */
  async [Symbol.asyncDispose](): Promise<void> {
    const machine = this.#machine;
    [this.#machine, this.#injector] = [undefined, undefined];
    await machine?.[Symbol.asyncDispose]();
  }
}
