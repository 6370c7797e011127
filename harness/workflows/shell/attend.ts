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
import type { InteractiveSession } from './visitor.js';

const tickMs = 50;

/** Runs one test, and lets a visitor in once: at the first step that fails, or else after the last. */
export class DebugHook implements Detector {
  #job?: Job;
  #visit?: Promise<void>;
  #visiting = false;
  #logAtVisit = 0;
  /** The top-level step under way. */
  #current?: { step: Step<Action>; signal: AbortSignal };

  constructor(
    private readonly visitor: InteractiveSession,
    /** What the visit is called in the log and in messages. */
    private readonly summary: string,
  ) {}

  /** The test, with the visit as a last step. */
  attend({ test, ...rest }: SelectedTest): SelectedTest {
    const passed = test.steps.length > 0 ? `every step of "${test.name}" passed` : undefined;
    const perform = async ({ session, signal }: StepContext): Promise<undefined> =>
      void (await this.#letIn(session, signal, passed));
    const last = { at: test.at, action: { summary: this.summary, interactive: true, perform } };
    const steps = [...test.steps.map((step) => this.#watched(step)), last];
    // A sweep would run it many times.
    return { ...rest, test: { ...test, steps, faults: [] } };
  }

  async started(session: Session, job: Job): Promise<undefined> {
    this.#job = job;
    session.timer = (ms, expire) => this.#timer(session, ms, expire);
    await this.visitor.arrive?.(session, job);
  }

  async beforeSteps(): Promise<undefined> {
    await this.#hold(this.visitor.ready?.());
  }

  async ended(session: Session): Promise<undefined> {
    // The user has seen what became of the programs that they ran.
    if (this.#visit) excuseCrashes(session, crashesSince(session, this.#logAtVisit));
    await this.visitor.depart?.();
  }

  /** No time counts while the user has the guest. */
  async #hold(work?: Promise<void>): Promise<void> {
    this.#visiting = true;
    try {
      await work;
    } finally {
      this.#visiting = false;
    }
  }

  #letIn(session: Session, signal: AbortSignal, why?: string): Promise<void> {
    if (signal.aborted) return Promise.resolve();
    if (!this.#visit) this.#logAtVisit = session.agent.log.lines.length;
    this.#visit ??= this.#hold(
      Promise.race([this.visitor.visit(session, signal, why), once(signal, 'abort')]).then(() => {}),
    );
    return this.#visit;
  }

  #watched(step: Step<Action>): Step<Action> {
    const perform = async (context: StepContext): Promise<StepFailure | undefined> => {
      const { session, signal } = context;
      this.#current = { step, signal };
      const failed = await step.action.perform(context);
      // A step that timed out may yet end during the visit. The timeout stands, and halts the test.
      if (this.#visit) return signal.aborted ? failed : once(signal, 'abort').then(() => failed);
      this.#current = undefined;
      const why = [...(failed ? [failed.message] : []), ...(await this.#findings(session))];
      if (why.length === 0) return undefined;
      await this.#letIn(session, signal, [`stopped after step ${session.phase}, ${heading(step)}`, ...why].join('\n'));
      return failed ?? failure('the kernel reported a finding, so the later steps were not run');
    };
    return { ...step, action: { ...step.action, perform } };
  }

  /** Those so far that the spec does not excuse. */
  async #findings(session: Session): Promise<string[]> {
    const { test, kernel } = this.#job as Job;
    const reports = reportsOf(session, session.agent.log.lines);
    const { findings } = await judge(reports, test.findings, symbolsOf(kernel, session.modules.symbols));
    return explanation({ failures: failuresOfFindings(findings), findings });
  }

  /** A timeout that counts only while the guest runs by itself, and lets the visitor see the step that it is about to end. */
  #timer(session: Session, ms: number, expire: () => void): () => void {
    let [left, last] = [ms, performance.now()];
    const interval = setInterval(() => {
      const now = performance.now();
      if (!this.#visiting && !this.visitor.frozen?.()) left -= now - last;
      last = now;
      if (left > 0) return;
      clearInterval(interval);
      if (!this.#current || this.#visit) return expire();
      const { step, signal } = this.#current;
      const why = `stopped in step ${session.phase}, ${heading(step)}\nit has not ended after ${formatDuration(ms)}`;
      // Whatever keeps the visitor out, the timeout is what the test reports.
      void this.#letIn(session, signal, why).then(expire, expire);
    }, tickMs);
    return () => clearInterval(interval);
  }
}
