import { abridged } from '../base/abridged.js';
import { EnvironmentError, exitCodes, UsageError } from '../base/errors.js';
import { groupBy } from '../base/group-by.js';
import { cellKey, cellName } from '../spec/project/cell.js';
import { collapseSides, syntheticTest } from './compare/collapse-sides.js';
import { specMistakes } from './failures.js';
import { countStatuses, type Results, type TestResult } from './results.js';
import { untestedFiles } from './validation.js';

const maxFiles = 10;

/** Why a run fails although no test is to blame. */
interface RunProblem {
  exitCode: number;
  /** A few words for the summary line. */
  summary: string;
  message?: string;
}

/** In a comparison, only the tests that the patched side broke count as failures. */
function exitCodeOfTests(results: Results): number {
  const { tests } = collapseSides(results);
  const errors = tests.filter(({ status }) => status === 'error');
  if (errors.some((test) => specMistakes(test).length === 0)) return exitCodes.environment;
  if (errors.length > 0) return exitCodes.usage;
  return countStatuses(tests).fail > 0 ? exitCodes.code : exitCodes.pass;
}

/** Finds a failed test in a cell where no machine ever started. */
function firstUnstarted(tests: TestResult[]): TestResult | undefined {
  const cells = [...groupBy(tests, ({ cell }) => cellKey(cell)).values()];
  return cells.flatMap((all) => (all.some(({ target }) => target) ? [] : all)).find(({ status }) => status === 'fail');
}

/** A validation proves nothing if both sides ran the same code. A fixed test shows that they did not. */
function nothingCompiled({ validation, changes = [] }: Results): RunProblem | undefined {
  const builds = validation?.builds ?? [];
  if (!validation || builds.length === 0 || builds.some(({ reached }) => reached !== false)) return undefined;
  if (changes.some(({ change }) => change === 'fixed')) return undefined;
  const summary = 'nothing of the series was compiled';
  const files = untestedFiles(validation);
  const advice = files.some((it) => it.includes('CONFIG_'))
    ? ['Set such an option under "kconfig" in a suite, or in a profile.']
    : [];
  const lines = abridged(files, maxFiles, (count) => `and ${count} more, in results.json`).map((it) => `  ${it}`);
  const message = [`${summary}, so it was not tested:`, ...lines, ...advice].join('\n');
  return { exitCode: exitCodes.usage, summary, message };
}

export function runProblem(results: Results): RunProblem | undefined {
  const { complete, error, bisection, shard, failOn } = results;
  if (!complete) return { exitCode: exitCodes.environment, summary: 'the run did not finish', message: error };
  if (bisection && !bisection.firstBad) return { exitCode: exitCodes.code, summary: 'no single commit was named' };
  if (exitCodeOfTests(results) !== exitCodes.pass) return undefined;

  const own = results.tests.filter(({ side }) => side !== 'base');
  const { skip } = countStatuses(own);
  const nothing = { exitCode: exitCodes.usage, summary: 'nothing was tested' };
  if (own.length === 0) return shard ? undefined : { ...nothing, message: 'these results hold no test' };
  if (skip === own.length) return { ...nothing, message: 'every test was skipped, so nothing was tested' };
  const unstarted = firstUnstarted(own);
  if (unstarted) {
    const summary = `no test starts${unstarted.cell ? ` on ${cellName(unstarted.cell)}` : ''}, with or without the series`;
    return { exitCode: exitCodes.environment, summary, message: `${summary}: ${unstarted.message}` };
  }
  if (skip > 0 && failOn?.includes('skip')) return { exitCode: exitCodes.code, summary: 'a skip fails this run' };
  return nothingCompiled(results);
}

/** Presents the run's problem as a test, for formats such as JUnit that can report only tests. */
export function runProblemAsTest(results: Results): TestResult[] {
  const problem = runProblem(results);
  if (!problem) return [];
  const { exitCode, summary, message = summary } = problem;
  const status = exitCode === exitCodes.code ? 'fail' : 'error';
  return [syntheticTest({ id: '', suite: 'kernrig', name: 'the run as a whole', file: '', line: 0, status, message })];
}

/** Returns the exit code of a finished run. Throws if the spec, the options or the environment is at fault. */
export function exitCodeOf(results: Results): number {
  const { exitCode = exitCodeOfTests(results), message } = runProblem(results) ?? {};
  if (message === undefined && exitCode === exitCodes.usage)
    throw new UsageError([...new Set(results.tests.flatMap(specMistakes))].join('\n'));
  if (message === undefined) return exitCode;
  throw exitCode === exitCodes.usage ? new UsageError(message) : new EnvironmentError(message);
}

/** Every report calls this, so that none of them disagrees with the exit code. */
export const hasFailed = (results: Results): boolean =>
  runProblem(results) !== undefined || exitCodeOfTests(results) !== exitCodes.pass;
