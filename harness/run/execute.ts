import pLimit from 'p-limit';
import type { BuildContext } from '../build/context.js';
import type { Kernel } from '../build/kernel.js';
import { EnvironmentError, UsageError } from '../errors.js';
import { displayPath } from '../spec/problems.js';
import { BootError } from '../target/target.js';
import { allSteps, type ExploreOptions } from './action.js';
import { bootFailure } from './boot-failure.js';
import type { Job, Selected } from './job.js';
import { loadOracle } from './match.js';
import { Measurements } from './measure/measurements.js';
import { type Bench, type Prepared, preparer } from './prepare.js';
import type { KernelInfo, TestResult } from './results.js';
import { runTest, type Verdict } from './verdict.js';

/** A test has its verdict. They come in any order; `index` is its place among the selected. */
export interface Finished {
  index: number;
  selected: Selected;
  result: TestResult;
  /** Options that repeat its failure. */
  replay: string[];
  log?: string;
}

/** Finds what can be wrong with a spec beyond its text, before anything is built. */
export async function checkSteps(tests: readonly Selected[], options: ExploreOptions): Promise<void> {
  const actions = tests.flatMap(({ test }) => allSteps(test.steps)).map(({ action }) => action);
  const oracles = actions
    .flatMap(({ uses }) => uses?.matchers ?? [])
    .flatMap((matcher) => matcher?.verify?.module ?? []);
  for (const module of new Set(oracles)) await loadOracle(module);
  if (options.order === undefined) return;
  const exploring = actions.filter((action) => action.explore);
  if (exploring.length === 0) throw new UsageError('--order needs a test with an "interleave"');
  for (const action of exploring) action.explore?.(options);
}

function kernelInfo({ release, source, commit, profile, builtWith }: Kernel): KernelInfo {
  return { release, source, commit, profile, toolchain: builtWith };
}

async function runJob(job: Job, options: ExploreOptions, signal: AbortSignal): Promise<Verdict> {
  try {
    return await runTest(job, options, signal);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof BootError) return bootFailure(error, job.kernel);
    if (error instanceof EnvironmentError) return { status: 'error', message: error.message };
    throw error;
  }
}

/** Builds what the tests need with the whole CPU budget, then runs them that many at a time. */
export async function execute(
  tests: readonly Selected[],
  bench: Bench,
  options: ExploreOptions,
  context: BuildContext,
  onFinished: (finished: Finished) => void,
): Promise<void> {
  const prepare = preparer(bench, context);
  const prepared: Prepared[] = [];
  for (const selected of tests) prepared.push(await prepare(selected));

  async function finish(index: number): Promise<void> {
    const [selected, ready] = [tests[index] as Selected, prepared[index] as Prepared];
    const started = performance.now();
    const measurements = new Measurements(ready.job?.clock ?? 'wall', ready.job?.launcher.rehearsal ?? true);
    const verdict = ready.job ? await runJob({ ...ready.job, measurements }, options, context.signal) : ready.verdict;
    const kernel = ready.job ? ready.job.kernel : ready.kernel;
    const { status, message, notes = [], detectors = [], findings = [], replay = [], log } = verdict;
    const { id, suite, test } = selected;
    const result: TestResult = {
      id,
      suite: suite.name,
      name: test.name,
      file: displayPath(suite.file),
      line: test.at.line,
      status,
      message,
      notes,
      durationMs: Math.round(performance.now() - started),
      kernel: kernel && kernelInfo(kernel),
      target: ready.job?.launcher.info,
      detectors,
      findings,
      metrics: await measurements.metrics(),
    };
    onFinished({ index, selected, result, replay, log });
  }

  // After an error no further test starts, and those under way are waited for, so that no machine is left.
  const errors: unknown[] = [];
  const start = async (index: number): Promise<void> => {
    if (errors.length === 0 && !context.signal.aborted)
      await finish(index).catch((error: unknown) => errors.push(error));
  };
  const limit = pLimit(context.jobs);
  await Promise.all(tests.map((_, index) => limit(start, index)));
  context.signal.throwIfAborted();
  if (errors.length > 0) throw errors[0];
}
