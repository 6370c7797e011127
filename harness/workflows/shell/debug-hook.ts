import { once } from 'node:events';
import { formatDuration } from '../../host/progress.js';
import { explanation } from '../../results/explanation.js';
import { failuresOfFindings } from '../../results/failures.js';
import { crashesSince, excuseCrashes } from '../../run/detectors/crashes.js';
import { type Action, failure, type StepContext, type StepFailure } from '../../run/engine/action.js';
import { reportsOf, symbolsOf } from '../../run/engine/evidence.js';
import { judge } from '../../run/engine/judge.js';
import { heading } from '../../run/engine/sequence.js';
import type { Session } from '../../run/engine/session.js';
import type { Detector, Job, SelectedTest } from '../../run/plan/job.js';
import type { Step } from '../../spec/suite/steps.js';
import type { InteractiveSession } from './interactive-session.js';

const tickMs = 50;

/** Opens an interactive session once during a test: at the first step that fails, or else after the last step. */
export class DebugHook implements Detector {
  #job?: Job;
  #opened?: Promise<void>;
  #suspended = false;
  #logLengthAtOpen = 0;
  /** The top-level step that is running. */
  #current?: { step: Step<Action>; signal: AbortSignal };

  constructor(
    private readonly interactive: InteractiveSession,
    /** The name of the interactive step in the log and in messages. */
    private readonly summary: string,
  ) {}

  /** Returns the test with the interactive session added as its last step. */
  wrap({ test, ...rest }: SelectedTest): SelectedTest {
    const passed = test.steps.length > 0 ? `every step of "${test.name}" passed` : undefined;
    const perform = async ({ session, signal }: StepContext): Promise<undefined> =>
      void (await this.#open(session, signal, passed));
    const last = { at: test.at, action: { summary: this.summary, interactive: true, perform } };
    const steps = [...test.steps.map((step) => this.#stopOnFailure(step)), last];
    // These would run the test, and so open the session, many times.
    return { ...rest, test: { ...test, steps, faults: [], uninitialized: false } };
  }

  async started(session: Session, job: Job): Promise<undefined> {
    this.#job = job;
    session.timer = (ms, expire) => this.#timer(session, ms, expire);
    await this.interactive.attach?.(session, job);
  }

  async beforeSteps(): Promise<undefined> {
    await this.#suspendTimeouts(this.interactive.beforeSteps?.());
  }

  async ended(session: Session): Promise<undefined> {
    // A program that the user started and that crashed does not fail the test; the user has seen it crash.
    if (this.#opened) excuseCrashes(session, crashesSince(session, this.#logLengthAtOpen));
    await this.interactive.detach?.();
  }

  /** Suspends the timeouts until `work` ends. */
  async #suspendTimeouts(work?: Promise<void>): Promise<void> {
    this.#suspended = true;
    try {
      await work;
    } finally {
      this.#suspended = false;
    }
  }

  #open(session: Session, signal: AbortSignal, why?: string): Promise<void> {
    if (signal.aborted) return Promise.resolve();
    if (!this.#opened) this.#logLengthAtOpen = session.agent.log.lines.length;
    this.#opened ??= this.#suspendTimeouts(
      Promise.race([this.interactive.interact(session, signal, why), once(signal, 'abort')]).then(() => {}),
    );
    return this.#opened;
  }

  #stopOnFailure(step: Step<Action>): Step<Action> {
    const perform = async (context: StepContext): Promise<StepFailure | undefined> => {
      const { session, signal } = context;
      this.#current = { step, signal };
      const failed = await step.action.perform(context);
      // A step that timed out may still end while the session is open. The timeout must still halt the test.
      if (this.#opened) return signal.aborted ? failed : once(signal, 'abort').then(() => failed);
      this.#current = undefined;
      const why = [...(failed ? [failed.message] : []), ...(await this.#findings(session))];
      if (why.length === 0) return undefined;
      await this.#open(session, signal, [`stopped after step ${session.phase}, ${heading(step)}`, ...why].join('\n'));
      return failed ?? failure('the kernel reported a finding, so the later steps were not run');
    };
    return { ...step, action: { ...step.action, perform } };
  }

  /** Describes the findings so far that the test neither expects nor allows. */
  async #findings(session: Session): Promise<string[]> {
    const { test, kernel } = this.#job as Job;
    const reports = reportsOf(session, session.agent.log.lines);
    const { findings } = await judge(reports, test.findings, symbolsOf(kernel, session.modules.symbols));
    return explanation({ failures: failuresOfFindings(findings), findings });
  }

  /** A timeout that stops while the user has the guest. Before it expires, it opens the session on the stuck step. */
  #timer(session: Session, ms: number, expire: () => void): () => void {
    let [left, last] = [ms, performance.now()];
    const interval = setInterval(() => {
      const now = performance.now();
      if (!this.#suspended && !this.interactive.paused?.()) left -= now - last;
      last = now;
      if (left > 0) return;
      clearInterval(interval);
      if (!this.#current || this.#opened) return expire();
      const { step, signal } = this.#current;
      const why = `stopped in step ${session.phase}, ${heading(step)}\nit has not ended after ${formatDuration(ms)}`;
      // The test reports the timeout even if the session cannot be opened.
      void this.#open(session, signal, why).then(expire, expire);
    }, tickMs);
    return () => clearInterval(interval);
  }
}
