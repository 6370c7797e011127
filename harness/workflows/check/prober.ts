import { join } from 'node:path';
import type { Reply } from '../../agent/connection.js';
import type { Action, StepContext } from '../../run/engine/action.js';
import type { FinishedTest } from '../../run/engine/tester.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { verbs } from '../../run/steps/verbs.js';
import { parseSuite, type Suite, type Test } from '../../spec/suite/suite.js';
import { Problems } from '../../spec/yaml/problems.js';
import type { ProbeCall } from './probes/calls.js';
import type { Probe } from './probes/probe.js';
import { probeSuiteText, type SuiteHeader } from './suite-text.js';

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
}

/** Runs before a call, and may return a function to run after the call has succeeded. */
export type CallHook = (call: ProbeCall, context: StepContext) => Promise<(() => Promise<void>) | undefined>;

/** The state that all probers of one check share. */
export interface ProbeEnvironment {
  /** Queues a test of a module. A test with no module goes before all others. */
  schedule(selected: SelectedTest, module?: string): Promise<FinishedTest>;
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
  readonly #files = new Map<string, number>();

  constructor(
    private readonly shared: ProbeEnvironment,
    private readonly header: SuiteHeader,
  ) {}

  /** Turns a probe into a test by parsing its YAML, so that the saved suite is sure to do the same. */
  select(module: string, probe: Probe): { selected: SelectedTest; header: SuiteHeader; suite: ProbeRun['suite'] } {
    const stem = join(module, (probe.name.toLowerCase().match(/[a-z\d]+/g) ?? []).join('-').slice(0, 80));
    const count = (this.#files.get(stem) ?? 0) + 1;
    this.#files.set(stem, count);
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
    { hook, urgent }: { hook?: CallHook; urgent?: boolean } = {},
  ): Promise<ProbeRun> {
    const { leaks } = this.shared;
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
    const finished = await this.shared.schedule(selected, urgent ? undefined : module);
    const summaries = steps.map(({ action }) => action.summary);
    return { probe, header, finished, suite, summaries, answers, stoppedAt };
  }
}
