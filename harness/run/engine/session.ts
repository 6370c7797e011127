import { setMaxListeners } from 'node:events';
import type { Agent } from '../../agent/agent.js';
import { describeStatus } from '../../agent/errno.js';
import { busyboxShell, type GuestShell } from '../../agent/guest-shell.js';
import { startsFatalReport } from '../../findings/parse.js';
import type { Report } from '../../findings/report.js';
import { timedOut, within } from '../../host/deadline.js';
import type { Note } from '../../results/notes.js';
import type { FailedStep, Phase } from '../../results/results.js';
import type { Machine, Stop } from '../../target/target.js';
import type { Inventory } from '../detectors/listings.js';
import type { CaseTree } from '../steps/ktap/parse.js';
import { GuestModules, type SuiteModule } from './guest-modules.js';

/** An event that ends a phase before its work is done. */
export type Halt =
  | { type: 'timeout'; ms: number }
  | ({ type: 'stopped' } & Stop)
  /** The machine is still running, but the agent or the test's worker is gone. */
  | { type: 'lost'; why: string };

/** A file that a test has open. A character device has a `major` above 0. */
export interface OpenFile {
  slot: number;
  path: string;
  major?: number;
  minor?: number;
  /** Whether a step has read or written it, or moved its position. */
  used?: boolean;
}

/** A range of log lines, counted from the start of the boot. `to` is undefined while a step is still reading. */
export interface LogRange {
  from: number;
  to?: number;
}

/** A step or task in progress, which the failure names if the phase is halted. */
export interface Activity {
  worker: number;
  step(): FailedStep;
  /** The output so far. */
  progress?: () => string[];
  /** The outputs of the step's commands that the log still has in full, oldest first, and their total size. */
  held?: { outputs: { size: number; shorten(): void }[]; size: number };
}

/** The time that a kernel gets to finish a fatal report, and that QEMU gets to exit after the agent's port closes. */
const graceMs = 10_000;
/** The limit is for each kind, so that a flood of allowed findings cannot crowd out another kind. */
const mostOfOneKind = 1000;

/** The state of one trial. */
export class Session {
  readonly agent: Agent;
  readonly modules: GuestModules;
  /** The reports that detectors made, as opposed to those in the kernel's log. */
  readonly reports: { report: Report; step: Phase }[] = [];
  /** Memory that outlived the modules. Only a kmemleak scan can show whether it is leaked. */
  readonly suspects: Omit<Report, 'index'>[] = [];
  /** The log indexes of reports that proved false. */
  readonly refuted = new Set<number>();
  /** Whether the tracker has told which of the leaks in the log were freed after the unload. */
  lateFreesKnown = false;
  readonly notes: Note[] = [];
  /** For each `ktap` step that began, a function that returns the cases read so far. The step may never end. */
  readonly ktap: (() => CaseTree[])[] = [];
  caseCount = 0;
  /** The ranges of the log that `ktap` steps have read, in order. */
  readonly ktapRanges: LogRange[] = [];
  /** The files that `open` steps have opened and no `close` step has closed, oldest first. */
  readonly openFiles: OpenFile[] = [];
  /** The paths that `mount` steps have mounted and no `umount` step has unmounted, oldest first. */
  readonly mounts: string[] = [];
  /** The plain files in /dev that the suite put there, or that have been reported already. */
  readonly knownFiles = new Set<string>();
  /** The ranges of the log in which a selftest ran. */
  readonly selftestSpans: { from: number; to: number }[] = [];
  /** The machine's nodes and threads before the modules were loaded, if a detector listed them. */
  inventory?: Inventory;
  /** kernrig's actions and the replies to them. `index` is the length that the kernel log had at the time. */
  readonly journal: { index: number; text: string }[] = [];
  readonly activities = new Set<Activity>();
  /** The first kernel line that no `log` step has passed over. */
  logCursor = 0;
  /** The taint flags that the kernel gained, if the teardown got as far as reading them. */
  taint = 0;
  /** The number of arrivals at the agent's barrier so far. */
  arrivals = 0;
  /** Lines that are added to the failure of any later step, such as the order that led to it. */
  epilogue: string[] = [];
  /**
   * Starts the timer of a deadline, and returns a function that cancels it. A shell or gdb replaces this, to wait for
   * the user.
   */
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
    /** How the test's commands are started. */
    readonly shell: GuestShell = busyboxShell,
  ) {
    this.agent = machine.agent;
    this.modules = new GuestModules(this.agent, modules);
    const endUnlessStopped = async (why: string): Promise<void> => {
      if ((await within(graceMs, machine.stopped)) === timedOut) this.abandon(why);
    };
    void machine.stopped.then((stop) => this.#endWith({ type: 'stopped', ...stop }));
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

  /** Set once the machine can take no more requests. */
  get end(): Halt | undefined {
    return this.#end;
  }

  /** Why the machine is gone, if its kernel is not to blame. */
  get lostToEnvironment(): string | undefined {
    return this.#end?.type === 'stopped' && this.#end.fault === 'environment' ? this.#end.why : undefined;
  }

  /** Starts a phase. What the kernel logs from now on belongs to that phase. */
  enter(phase: Phase): void {
    this.#phases.push({ phase, index: this.agent.log.lines.length });
  }

  /** The phase in which a line of the log arrived. */
  phaseOf(index: number): Phase {
    return this.#phases.findLast((mark) => mark.index <= index)?.phase ?? 'setup';
  }

  /** Logs the reply to the current step, or the step's progress. */
  record(text: string): void {
    this.announce(text.trimEnd().replace(/^/gm, '  '));
  }

  /** Logs that a step begins. */
  announce(text: string): void {
    // A repeat of a million rounds keeps its first entries and its latest.
    if (this.journal.length >= 4000)
      this.journal.splice(1000, 2000, { index: this.journal[1000]?.index ?? 0, text: '(entries left out)' });
    this.journal.push({ index: this.agent.log.lines.length, text });
  }

  /** Adds a finding to the current phase. */
  report(report: Omit<Report, 'index'>): void {
    const count = (this.#reported.get(report.kind) ?? 0) + 1;
    this.#reported.set(report.kind, count);
    if (count <= mostOfOneKind)
      this.reports.push({ report: { ...report, index: this.agent.log.lines.length }, step: this.phase });
  }

  halt(halt: Halt): void {
    this.#halted.abort(halt);
  }

  #endWith(halt: Halt): void {
    if (this.#end?.type !== 'stopped') this.#end = halt;
    this.halt(halt);
  }

  /** Gives up a machine that is still running. */
  abandon(why: string): void {
    this.#endWith({ type: 'lost', why });
  }

  /** Halts the phase after `ms`, unless the returned object is disposed of first. */
  deadline(ms: number): Disposable {
    const halted = this.#halted;
    let met = false;
    // After this process has stalled, timers run before I/O. setImmediate lets replies that arrived meanwhile go first.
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

  /** Runs `work` until it ends, its time runs out or the machine stops. */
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
