import { EnvironmentError, exitCodes, UsageError } from '../base/errors.js';
import { groupBy } from '../base/group-by.js';
import { cellKey, cellName } from '../spec/project/cell.js';
import { asBlamed, madeUpTest } from './compare/blamed.js';
import { specMistakes } from './failures.js';
import { countStatuses, type Results, type TestResult } from './results.js';
import { untestedFiles } from './validation.js';

const mostFiles = 10;

/** Why a run fails although no test is to blame. */
interface Objection {
  exitCode: number;
  /** For the closing line. */
  gist: string;
  message?: string;
}

/** Of two sides, the later is at fault only for the difference. */
function exitCodeOfTests(results: Results): number {
  const { tests } = asBlamed(results);
  const errors = tests.filter(({ status }) => status === 'error');
  if (errors.some((test) => specMistakes(test).length === 0)) return exitCodes.environment;
  if (errors.length > 0) return exitCodes.usage;
  return countStatuses(tests).fail > 0 ? exitCodes.code : exitCodes.pass;
}

/** A failed test of a cell in which no machine was started. */
function firstUnstarted(tests: TestResult[]): TestResult | undefined {
  const cells = [...groupBy(tests, ({ cell }) => cellKey(cell)).values()];
  return cells.flatMap((all) => (all.some(({ target }) => target) ? [] : all)).find(({ status }) => status === 'fail');
}

/** Why a validation says nothing of its series, if both sides ran the same code. A test that was fixed proves otherwise. */
function unreached({ validation, changes = [] }: Results): Objection | undefined {
  const builds = validation?.builds ?? [];
  if (!validation || builds.length === 0 || builds.some(({ reached }) => reached !== false)) return undefined;
  if (changes.some(({ change }) => change === 'fixed')) return undefined;
  const gist = 'nothing of the series was compiled';
  const files = untestedFiles(validation);
  const advice = files.some((it) => it.includes('CONFIG_'))
    ? ['Set such an option under "kconfig" in a suite, or in a profile.']
    : [];
  const more = files.length > mostFiles ? [`and ${files.length - mostFiles} more, in results.json`] : [];
  const lines = [...files.slice(0, mostFiles), ...more].map((it) => `  ${it}`);
  return {
    exitCode: exitCodes.usage,
    gist,
    message: [`${gist}, so it was not tested:`, ...lines, ...advice].join('\n'),
  };
}

/** What keeps a run from being a pass, other than a failed test. */
export function objectionTo(results: Results): Objection | undefined {
  const { complete, error, bisection, shard, failOn } = results;
  if (!complete) return { exitCode: exitCodes.environment, gist: 'the run did not finish', message: error };
  if (bisection && !bisection.firstBad) return { exitCode: exitCodes.code, gist: 'no single commit was named' };
  if (exitCodeOfTests(results) !== exitCodes.pass) return undefined;

  const own = results.tests.filter(({ side }) => side !== 'base');
  const { skip } = countStatuses(own);
  const nothing = { exitCode: exitCodes.usage, gist: 'nothing was tested' };
  if (own.length === 0) return shard ? undefined : { ...nothing, message: 'these results hold no test' };
  if (skip === own.length) return { ...nothing, message: 'every test was skipped, so nothing was tested' };
  const unstarted = firstUnstarted(own);
  if (unstarted) {
    const gist = `no test starts${unstarted.cell ? ` on ${cellName(unstarted.cell)}` : ''}, with or without the series`;
    return { exitCode: exitCodes.environment, gist, message: `${gist}: ${unstarted.message}` };
  }
  if (skip > 0 && failOn?.includes('skip')) return { exitCode: exitCodes.code, gist: 'a skip fails this run' };
  return unreached(results);
}

/** The objection as a test of its own, for the formats that know only tests. */
export function objectionAsTest(results: Results): TestResult[] {
  const objection = objectionTo(results);
  if (!objection) return [];
  const { exitCode, gist, message = gist } = objection;
  const status = exitCode === exitCodes.code ? 'fail' : 'error';
  return [madeUpTest({ id: '', suite: 'kernrig', name: 'the run as a whole', file: '', line: 0, status, message })];
}

/** The exit code of a finished run. It throws where no code under test is at fault. */
export function exitCodeOf(results: Results): number {
  const { exitCode = exitCodeOfTests(results), message } = objectionTo(results) ?? {};
  if (message === undefined && exitCode === exitCodes.usage)
    throw new UsageError([...new Set(results.tests.flatMap(specMistakes))].join('\n'));
  if (message === undefined) return exitCode;
  throw exitCode === exitCodes.usage ? new UsageError(message) : new EnvironmentError(message);
}

/** Whether a run is other than a pass. Every report asks this, so that none disagrees with the exit code. */
export const hasFailed = (results: Results): boolean =>
  objectionTo(results) !== undefined || exitCodeOfTests(results) !== exitCodes.pass;
