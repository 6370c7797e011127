import { displayPath } from '../../base/display-path.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import { Memo } from '../../base/memo.js';
import type { BuildContext } from '../../build/context.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { failureFields, splitExplanation } from '../../results/failures.js';
import { noteFields } from '../../results/notes.js';
import type { KernelInfo, TestResult } from '../../results/results.js';
import type { CollectedFiles } from '../../results/store/collected-files.js';
import { BootError } from '../../target/target.js';
import { lackingDetectors } from '../detectors/built-in.js';
import { bootFailure } from '../plan/boot-failure.js';
import type { Job, SelectedTest } from '../plan/job.js';
import { type Prepared, Preparer, type TestEnvironment } from '../plan/prepare.js';
import { wrongSpec } from '../plan/wrong-spec.js';
import { Measurements } from '../steps/measure/measurements.js';
import type { ExploreOptions } from './action.js';
import { runTest, type Verdict } from './verdict.js';

/** A test with its result. */
export interface FinishedTest {
  selected: SelectedTest;
  result: TestResult;
  /** The options that repeat the test's failure. */
  replay: string[];
  log?: string;
  /** The test's kernel did not boot. */
  unbooted?: true;
  collected?: CollectedFiles;
}

/** Runs tests in one environment. A test may be run any number of times. */
export interface Tester {
  /** Builds and boots what a test needs, once. This uses every CPU, so call it for one test at a time. */
  prepare(selected: SelectedTest): Promise<Prepared>;
  /** `order` takes the place of the run's own. */
  run(selected: SelectedTest, order?: string): Promise<FinishedTest>;
}

function kernelInfo(kernel: Kernel, { target }: TestEnvironment): KernelInfo {
  const { release, source, commit, profile, toolchain, builtWith } = kernel;
  return {
    release,
    source,
    commit,
    profile,
    arch: toolchain.arch.name,
    toolchain: builtWith,
    lacks: lackingDetectors(kernel, !!target.discardsKernels),
  };
}

async function runJob(job: Job, options: ExploreOptions, signal: AbortSignal): Promise<Verdict> {
  try {
    return await runTest(job, options, signal);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof BootError) return bootFailure(error, job.kernel);
    if (error instanceof EnvironmentError)
      return { status: 'error', ...failureFields([{ kind: 'environment', ...splitExplanation(error.message) }]) };
    throw error;
  }
}

export function tester(environment: TestEnvironment, options: ExploreOptions, context: BuildContext): Tester {
  const preparer = new Preparer(environment, context);
  const prepared = new Memo<Promise<Prepared>>();

  const prepare = (selected: SelectedTest): Promise<Prepared> =>
    prepared.of([selected], () => preparer.prepare(selected));

  function blameSpec(error: unknown): Verdict {
    if (error instanceof UsageError && environment.keepGoing && !context.signal.aborted) return wrongSpec(error);
    throw error;
  }

  async function run(selected: SelectedTest, order = options.order): Promise<FinishedTest> {
    const ready = await prepare(selected);
    const started = performance.now();
    const measurements = new Measurements(ready.job?.clock ?? 'wall', !ready.job?.launcher.can.judgeTimes);
    const collected: CollectedFiles = new Map();
    const verdict = ready.job
      ? await runJob({ ...ready.job, measurements, collected }, { ...options, order }, context.signal).catch(blameSpec)
      : ready.verdict;
    const kernel = ready.job ? ready.job.kernel : ready.kernel;
    const { status, failures, message, notes = [], detectors = [], findings = [], replay = [], log } = verdict;
    const { id, suite, test } = selected;
    const result: TestResult = {
      id,
      suite: suite.name,
      name: test.name,
      cell: environment.cell,
      file: displayPath(suite.file),
      line: test.at.line,
      status,
      failures,
      message,
      ...noteFields([...(ready.job?.launcher.notes ?? []), ...notes]),
      durationMs: Math.round(performance.now() - started),
      kernel: kernel && kernelInfo(kernel, environment),
      target: ready.job?.launcher.info,
      detectors,
      findings,
      cases: verdict.cases,
      metrics: await measurements.metrics(),
    };
    return { selected, result, replay, log, collected, unbooted: verdict.unbooted };
  }

  return { prepare, run };
}
