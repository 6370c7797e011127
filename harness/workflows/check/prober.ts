import { join } from 'node:path';
import type { Reply } from '../../agent/connection.js';
import type { Instrumentation } from '../../build/modules/instrument/thunks.js';
import { describeFinding, failureFields } from '../../results/failures.js';
import type { Note } from '../../results/notes.js';
import { testResultSchema } from '../../results/schema/test-result.js';
import type { Action, StepContext } from '../../run/engine/action.js';
import type { FinishedTest } from '../../run/engine/tester.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { verbs } from '../../run/steps/verbs.js';
import { parseSuite, type Suite, type Test } from '../../spec/suite/suite.js';
import { Problems } from '../../spec/yaml/problems.js';
import type { Probe } from './probes/calls.js';
import { type ProbeCall, pause } from './probes/calls.js';
import { type Hardware, probeSuiteText, type SuiteHeader } from './suite-text.js';

export interface CallResult {
  call: ProbeCall;
  reply: Reply;
}

export interface ProbeRun {
  probe: Probe;
  header: SuiteHeader;
  finished: FinishedTest;
  /** The suite that repeats this run, and the file to store it in. */
  suite: { file: string; text: string };
  /** A description of each step. */
  summaries: string[];
  answers: CallResult[];
  /** The call that never returned, or failed. */
  stoppedAt?: ProbeCall;
  /** Runs another probe on the same kind of machine, ahead of all that wait. */
  again(probe: Probe, order?: string): Promise<ProbeRun>;
}

/** The runs of one probe. It is `complete` if none of its calls had to be left out. */
export interface ProbeResult {
  runs: ProbeRun[];
  complete: boolean;
  notes?: Note[];
}

export interface RunOptions {
  hook?: CallHook;
  urgent?: boolean;
  /** The one schedule to run. */
  order?: string;
  /** A last step that makes calls of its own, and the build of the modules that it needs. */
  drive?(context: StepContext): Promise<void>;
  instrumentation?: Instrumentation;
}

/** A step that is driven sets its own time limits. */
const drivenMs = 24 * 3_600_000;

/** A search is no test. What it meets counts only once an ordinary probe has repeated it. */
export function asPassed(run: ProbeRun): ProbeRun {
  const result = { ...run.finished.result, status: 'pass' as const, ...failureFields([]), findings: [] };
  return { ...run, stoppedAt: undefined, finished: { ...run.finished, result } };
}

/**
 * Says what a search met that no replay showed. That is nothing for a leak, because allocation profiling also logs memory
 * that is freed soon after the unload.
 */
export function unrepeated({ finished: { result } }: ProbeRun): Note[] {
  const [finding] = result.findings.filter(({ excused }) => !excused);
  const what = finding ? describeFinding(finding) : result.failures?.[0]?.text;
  return what
    ? [{ code: 'unchecked', text: `the search met this, but a fresh kernel did not repeat it: ${what}` }]
    : [];
}

/** Runs before a call, and may return a function to run after the call has succeeded. */
export type CallHook = (call: ProbeCall, context: StepContext) => Promise<(() => Promise<void>) | undefined>;

/** The state that all probers of one check share. */
export interface ProbeEnvironment {
  /** Queues a test of a module. A test with no module goes before all others. */
  schedule(selected: SelectedTest, module?: string, order?: string): Promise<FinishedTest>;
  /** Is called whenever a probe starts its steps, which a sweep does many times. */
  onRound(): void;
  profiles: string[];
  /** The folder for the probes' suites. */
  folder: string;
  /** The default for the probes' `leaks` key. */
  leaks?: 'off';
}

/** Runs probes as ordinary tests of one suite, which builds some folders. */
export class Prober {
  /** Modules are built once for each suite, so all probes share this one. */
  #suite?: Suite<Action>;

  constructor(
    private readonly shared: ProbeEnvironment,
    private readonly header: SuiteHeader,
    /** How many suites have been given each name. */
    private readonly files = new Map<string, number>(),
  ) {}

  /** A prober whose machines have some devices. */
  with(hardware: Hardware): Prober {
    return new Prober(this.shared, { ...this.header, ...hardware }, this.files);
  }

  /** The result of a probe that is left out. */
  skip(module: string, name: string, message: string): ProbeResult {
    const probe = { name, calls: [pause] };
    const { selected, header, suite } = this.select(module, probe);
    const result = testResultSchema.parse({ id: selected.id, suite: module, name, status: 'skip', message });
    const finished = { selected, result, replay: [] };
    const again = (other: Probe): Promise<ProbeRun> => this.run(module, other);
    return { runs: [{ probe, header, finished, suite, summaries: [], answers: [], again }], complete: false };
  }

  /** Turns a probe into a test by parsing its YAML, so that the saved suite is sure to do the same. */
  select(module: string, probe: Probe): { selected: SelectedTest; header: SuiteHeader; suite: ProbeRun['suite'] } {
    const stem = join(module, (probe.name.toLowerCase().match(/[a-z\d]+/g) ?? []).join('-').slice(0, 80));
    const count = (this.files.get(stem) ?? 0) + 1;
    this.files.set(stem, count);
    const file = join(this.shared.folder, `${stem}${count > 1 ? `.${count}` : ''}.yaml`);
    const header = { ...this.header, name: module };
    const text = probeSuiteText(file, header, [probe]);
    const problems = new Problems();
    const parsed = parseSuite(text, file, { verbs, profiles: this.shared.profiles }, problems);
    problems.check();
    const { tests, ...suite } = parsed as Suite<Action>;
    this.#suite ??= { ...suite, tests: [] };
    const selected = { id: `${module}#${probe.name}`, suite: this.#suite, test: tests[0] as Test<Action> };
    return { selected, header, suite: { file, text } };
  }

  async run(
    module: string,
    asked: Probe,
    { hook, urgent, order, drive, instrumentation }: RunOptions = {},
  ): Promise<ProbeRun> {
    const { shared } = this;
    const { leaks } = shared;
    const probe = leaks ? { ...asked, keys: { leaks, ...asked.keys } } : asked;
    const { selected, header, suite } = this.select(module, probe);
    const { steps } = selected.test;
    const answers: CallResult[] = [];
    let stoppedAt: ProbeCall | undefined;
    for (const [index, step] of steps.entries()) {
      const [call, { action }] = [probe.calls[index] as ProbeCall, step];
      const answered = (reply: Reply): void => void answers.push({ call, reply });
      step.action = {
        ...action,
        async perform(context) {
          if (index === 0) shared.onRound();
          stoppedAt = call;
          const after = await hook?.(call, context);
          const failed = await action.perform({ ...context, ...(!action.children && { answered }) });
          if (failed || context.signal.aborted) return failed;
          await after?.();
          stoppedAt = undefined;
          return undefined;
        },
      };
    }
    if (drive) {
      const perform = async (context: StepContext): Promise<undefined> => void (await drive(context));
      steps.push({
        at: selected.test.at,
        timeout: drivenMs,
        action: { summary: probe.name, uses: { instrumentation }, perform },
      });
    }
    const finished = await this.shared.schedule(selected, urgent ? undefined : module, order);
    const again: ProbeRun['again'] = (other, given) => this.run(module, other, { urgent: true, order: given });
    const summaries = steps.map(({ action }) => action.summary);
    return { probe, header, finished, suite, summaries, answers, stoppedAt, again };
  }
}
