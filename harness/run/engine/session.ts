import { setMaxListeners } from 'node:events';
import type { Agent } from '../../agent/agent.js';
import { describeStatus } from '../../agent/errno.js';
import { startsFatalReport } from '../../findings/parse.js';
import type { Report } from '../../findings/report.js';
import { late, within } from '../../host/deadline.js';
import type { Note } from '../../results/notes.js';
import type { FailedStep, Phase } from '../../results/results.js';
import type { Machine, Stop } from '../../target/target.js';
import type { Inventory } from '../detectors/listings.js';
import type { CaseTree } from '../steps/ktap/parse.js';
import { GuestModules, type SuiteModule } from './guest-modules.js';

/** What ends a phase from outside. */
export type Halt =
  | { type: 'timeout'; ms: number }
  | ({ type: 'stopped' } & Stop)
  /** The machine runs on, but the agent, or the part of it that ran the test, is gone. */
  | { type: 'lost'; why: string };

/** A file that a test has open. A character device has a `major` above 0. */
export interface OpenFile {
  slot: number;
  path: string;
  major?: number;
  minor?: number;
}

/** Something under way, to be named if the phase is halted. */
export interface Activity {
  lane: number;
  step(): FailedStep;
  /** What it has produced so far. */
  progress?: () => string[];
  /** The outputs of the step's commands that the log still has in full, oldest first, and their total size. */
  held?: { outputs: { size: number; shorten(): void }[]; size: number };
}

/** How long a kernel that has begun a fatal report gets to finish it, and QEMU to follow a closed port. */
const graceMs = 10_000;
/** Counted by kind, so that a flood of findings that the spec allows cannot crowd out another. */
const mostOfOneKind = 1000;

/** One run of one test on one machine. */
export class Session {
  readonly agent: Agent;
  readonly modules: GuestModules;
  /** Findings that the harness made itself, rather than read in the log. */
  readonly reports: { report: Report; step: Phase }[] = [];
  /** Memory that outlived the modules, and that only a scan can show to be leaked. */
  readonly suspects: Omit<Report, 'index'>[] = [];
  /** Where in the log the reports start that have proved false. */
  readonly refuted = new Set<number>();
  readonly notes: Note[] = [];
  /** For each `ktap` step that began, what gives the results that it has read; it may never have ended. */
  readonly ktap: (() => CaseTree[])[] = [];
  caseCount = 0;
  /** The files that `open` steps have opened and no `close` step has closed, oldest first. */
  readonly openFiles: OpenFile[] = [];
  /** The plain files in /dev that the suite put there, or that have been reported already. */
  readonly knownFiles = new Set<string>();
  /** The ranges of the log in which a selftest ran. */
  readonly selftestSpans: { from: number; to: number }[] = [];
  /** The machine's nodes and threads before the modules were loaded, if a detector listed them. */
  inventory?: Inventory;
  /** What was done and answered, each at the length that the kernel log had then. */
  readonly journal: { index: number; text: string }[] = [];
  readonly activities = new Set<Activity>();
  /** The first kernel line that no `log` step has passed over. */
  logCursor = 0;
  /** The taint flags that the kernel gained, if the teardown got as far as reading them. */
  taint = 0;
  /** How many have come to the agent's barrier so far. */
  arrivals = 0;
  /** Lines that help to explain the failure of any later step, such as the order that led to it. */
  epilogue: string[] = [];
  /** Times every deadline, and returns what cancels it. A shell or a debugger puts in one that waits for its user. */
  timer = (ms: number, expire: () => void): (() => void) => {
    const timer = setTimeout(expire, ms);
    return () => clearTimeout(timer);
  };
  readonly #phases: { phase: Phase; index: number }[] = [{ phase: 'setup', index: 0 }];
  readonly #reported = new Map<Report['kind'], number>();
  #halted = new AbortController();
  #end?: Halt;

  constructor(
    readonly machine: Machine,
    modules: readonly SuiteModule[],
  ) {
    this.agent = machine.agent;
    this.modules = new GuestModules(this.agent, modules);
    const end = (halt: Halt): void => {
      if (this.#end?.type !== 'stopped') this.#end = halt;
      this.halt(halt);
    };
    const endUnlessStopped = async (why: string): Promise<void> => {
      if ((await within(graceMs, machine.stopped)) === late) end({ type: 'lost', why });
    };
    void machine.stopped.then((stop) => end({ type: 'stopped', ...stop }));
    this.agent.on('lost', endUnlessStopped);
    this.agent.log.on('line', (line) => {
      if (startsFatalReport(line)) void endUnlessStopped('the kernel reported a fatal error');
    });
    this.agent.on('died', (status) => {
      this.halt({ type: 'lost', why: `the agent's process that runs the steps ${describeStatus(status)}` });
    });
  }

  get phase(): Phase {
    return this.#phases.at(-1)?.phase ?? 'setup';
  }

  /** Set once nothing more can be asked of the machine. */
  get end(): Halt | undefined {
    return this.#end;
  }

  /** Why the machine is gone, if that is not its kernel's doing. */
  get lostToEnvironment(): string | undefined {
    return this.#end?.type === 'stopped' && this.#end.fault === 'environment' ? this.#end.why : undefined;
  }

  /** What the kernel logs from now on is put down to this phase. */
  enter(phase: Phase): void {
    this.#phases.push({ phase, index: this.agent.log.lines.length });
  }

  /** The phase in which a line of the log arrived. */
  phaseOf(index: number): Phase {
    return this.#phases.findLast((mark) => mark.index <= index)?.phase ?? 'setup';
  }

  /** Puts in the log what the step under way was answered, or how far it has come. */
  record(text: string): void {
    this.announce(text.trimEnd().replace(/^/gm, '  '));
  }

  /** Puts in the log that a step begins. */
  announce(text: string): void {
    // A repeat of a million rounds keeps its first entries and its latest.
    if (this.journal.length >= 4000)
      this.journal.splice(1000, 2000, { index: this.journal[1000]?.index ?? 0, text: '(entries left out)' });
    this.journal.push({ index: this.agent.log.lines.length, text });
  }

  /** Adds a finding to the phase under way. */
  report(report: Omit<Report, 'index'>): void {
    const count = (this.#reported.get(report.kind) ?? 0) + 1;
    this.#reported.set(report.kind, count);
    if (count <= mostOfOneKind)
      this.reports.push({ report: { ...report, index: this.agent.log.lines.length }, step: this.phase });
  }

  halt(halt: Halt): void {
    this.#halted.abort(halt);
  }

  /** Halts the phase after a time, unless this is disposed of first. */
  deadline(ms: number): Disposable {
    const halted = this.#halted;
    let met = false;
    // After a stall of this process, timers run before I/O: look at the answers that came meanwhile first.
    const cancel = this.timer(ms, () => setImmediate(() => met || halted.abort({ type: 'timeout', ms })));
    const dispose = (): void => {
      met = true;
      cancel();
    };
    halted.signal.addEventListener('abort', dispose);
    return {
      [Symbol.dispose](): void {
        dispose();
        halted.signal.removeEventListener('abort', dispose);
      },
    };
  }

  /** Runs some work until it ends, its time does, or the machine does. */
  async supervise<T>(
    ms: number,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<{ value: T; halt?: undefined } | { halt: Halt }> {
    if (this.#end) return { halt: this.#end };
    this.#halted = new AbortController();
    const { signal } = this.#halted;
    setMaxListeners(0, signal);
    this.activities.clear();
    using _deadline = this.deadline(ms);
    const halted = new Promise<{ halt: Halt }>((resolve) =>
      signal.addEventListener('abort', () => resolve({ halt: signal.reason })),
    );
    try {
      return await Promise.race([work(signal).then((value) => ({ value })), halted]);
    } finally {
      this.#halted.abort();
    }
  }
}
