import { EnvironmentError, exitCodes, UsageError } from '../errors.js';
import { countStatuses, type Results } from '../run/results.js';
import { asBlamed } from './blamed.js';

/** An exit code, or an error that has one and says why. Of two sides, the later is at fault only for the difference. */
function weigh(results: Results): number | Error {
  const { fail, error } = countStatuses(asBlamed(results).tests);
  if (error > 0) return exitCodes.environment;
  if (fail > 0) return exitCodes.code;
  const own = results.tests.filter(({ side }) => side !== 'base');
  const { skip } = countStatuses(own);
  if (skip > 0 && skip === own.length) return new UsageError('every test was skipped, so nothing was tested');
  const unstarted = own.every(({ target }) => !target) && own.find(({ status }) => status === 'fail');
  if (unstarted) return new EnvironmentError(`no test starts, with or without the series: ${unstarted.message}`);
  return skip > 0 && results.failOn?.includes('skip') ? exitCodes.code : exitCodes.pass;
}

/** The exit code of a finished run. It throws where the results alone would not explain that. */
export function exitCodeOf(results: Results): number {
  const outcome = weigh(results);
  if (outcome instanceof Error) throw outcome;
  return outcome;
}

/** Whether a run is other than a pass. Every report asks this, so that none disagrees with the exit code. */
export const hasFailed = (results: Results): boolean => !results.complete || weigh(results) !== exitCodes.pass;
