import { join } from 'node:path';
import type { Reply } from '../../agent/connection.js';
import type { Action, StepContext } from '../../run/engine/action.js';
import type { FinishedTest } from '../../run/engine/tester.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { verbs } from '../../run/steps/verbs.js';
import { parseSuite, type Suite, type Test } from '../../spec/suite/suite.js';
import { Problems } from '../../spec/yaml/problems.js';
import type { Call } from './calls.js';
import type { Pool } from './pool.js';
import type { Probe } from './probes.js';
import { type Heading, suiteText } from './suite-text.js';

/** A system call with what it returned. */
export interface Answer {
  call: Call;
  reply: Reply;
}

/** One run of a probe. */
export interface Outcome {
  probe: Probe;
  heading: Heading;
  finished: FinishedTest;
  /** The suite that runs it again, and where that belongs. */
  suite: { file: string; text: string };
  /** What each step does, in words. */
  summaries: string[];
  answers: Answer[];
  /** The call that never returned, or failed. */
  stoppedAt?: Call;
}

/** Does something before a call, and returns what to do once that has gone well. */
export type Around = (call: Call, context: StepContext) => Promise<(() => Promise<void>) | undefined>;

/** What the probers of one run share. */
export interface Workshop {
  pool: Pool;
  profiles: string[];
  /** Where the probes' suites belong. */
  folder: string;
  /** The probes' `leaks`, unless they have their own. */
  leaks?: 'off';
}

/** Runs probes as ordinary tests of one suite, which builds some folders. */
export class Prober {
  /** The modules are built once for each suite, so all probes stand in this one. */
  #suite?: Suite<Action>;
  readonly #files = new Map<string, number>();

  constructor(
    private readonly workshop: Workshop,
    private readonly heading: Heading,
  ) {}

  /** Makes a test of a probe by way of its text, so that the text is sure to do the same. */
  select(module: string, probe: Probe): { selected: SelectedTest; heading: Heading; suite: Outcome['suite'] } {
    const stem = join(module, (probe.name.toLowerCase().match(/[a-z\d]+/g) ?? []).join('-').slice(0, 80));
    const count = (this.#files.get(stem) ?? 0) + 1;
    this.#files.set(stem, count);
    const file = join(this.workshop.folder, `${stem}${count > 1 ? `.${count}` : ''}.yaml`);
    const heading = { ...this.heading, name: module };
    const text = suiteText(file, heading, [probe]);
    const problems = new Problems();
    const parsed = parseSuite(text, file, { verbs, profiles: this.workshop.profiles }, problems);
    problems.check();
    const { tests, ...suite } = parsed as Suite<Action>;
    this.#suite ??= { ...suite, tests: [] };
    const selected = { id: `${module}#${probe.name}`, suite: this.#suite, test: tests[0] as Test<Action> };
    return { selected, heading, suite: { file, text } };
  }

  async run(
    module: string,
    asked: Probe,
    { around, urgent }: { around?: Around; urgent?: boolean } = {},
  ): Promise<Outcome> {
    const { leaks } = this.workshop;
    const probe = leaks ? { ...asked, keys: { leaks, ...asked.keys } } : asked;
    const { selected, heading, suite } = this.select(module, probe);
    const { steps } = selected.test;
    const answers: Answer[] = [];
    let stoppedAt: Call | undefined;
    for (const [index, step] of steps.entries()) {
      const [call, { action }] = [probe.calls[index] as Call, step];
      const answered = (reply: Reply): void => void answers.push({ call, reply });
      step.action = {
        ...action,
        async perform(context) {
          stoppedAt = call;
          const after = await around?.(call, context);
          const failed = await action.perform({ ...context, ...(!action.children && { answered }) });
          if (failed || context.signal.aborted) return failed;
          await after?.();
          stoppedAt = undefined;
          return undefined;
        },
      };
    }
    const finished = await this.workshop.pool.run(selected, urgent ? undefined : module);
    const summaries = steps.map(({ action }) => action.summary);
    return { probe, heading, finished, suite, summaries, answers, stoppedAt };
  }
}
