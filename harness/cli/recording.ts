import picocolors from 'picocolors';
import { blame, EnvironmentError, errorText, exitCodes, UsageError } from '../errors.js';
import { asBlamed } from '../report/blamed.js';
import { Recorder } from '../report/recorder.js';
import type { Reporter, ReporterOptions } from '../report/reporter.js';
import { ResultsFolder } from '../report/results-folder.js';
import { countStatuses, type Results } from '../run/results.js';
import { displayPath } from '../spec/problems.js';
import type { ResultOptions, SelectionOptions } from './options.js';

type Reporters = Record<ResultOptions['reporter'], () => Promise<(options: ReporterOptions) => Reporter>>;

const reporters: Reporters = {
  pretty: async () => (await import('../report/pretty.js')).prettyReporter,
  tap: async () => (await import('../report/tap.js')).tapReporter,
  github: async () => (await import('../report/github.js')).githubReporter,
};

/** Reports and stores the results of some work, also if it is cut short. */
export async function record(
  options: ResultOptions & Pick<SelectionOptions, 'shard'>,
  signal: AbortSignal,
  work: (recorder: Recorder) => Promise<void>,
): Promise<Results> {
  const folder = new ResultsFolder(options.out);
  const write = (text: string): void => void process.stdout.write(text);
  const colour = picocolors.isColorSupported && (process.stdout.isTTY || process.env.FORCE_COLOR !== undefined);
  const reporter = (options.listener ?? (await reporters[options.reporter]()))({
    write,
    folder: displayPath(folder.path),
    colour,
  });
  const recorder = new Recorder(folder, reporter);
  recorder.describe({ shard: options.shard });
  try {
    await work(recorder);
    await recorder.plot();
  } catch (error) {
    recorder.end(signal.aborted ? errorText(signal.reason) : blame(error).message);
    throw error;
  }
  return recorder.end();
}

/** The series is at fault only for the difference; and where nothing ran, nothing was validated. */
function exitCodeOfSides(results: Results, failOn: string[]): number {
  const { fail, error } = countStatuses(asBlamed(results).tests);
  const patched = results.tests.filter(({ side }) => side === 'patched');
  if (error > 0) return exitCodes.environment;
  if (fail > 0) return exitCodes.code;
  const { skip } = countStatuses(patched);
  if (skip > 0 && skip === patched.length) throw new UsageError('every test was skipped, so nothing was tested');
  const unstarted = patched.every(({ target }) => !target) && patched.find(({ status }) => status === 'fail');
  if (unstarted) throw new EnvironmentError(`no test starts, with or without the series: ${unstarted.message}`);
  return skip > 0 && failOn.includes('skip') ? exitCodes.code : exitCodes.pass;
}

/** The exit code of a finished run. */
export function exitCodeOf(results: Results, { failOn = [] }: Pick<ResultOptions, 'failOn'>): number {
  if (results.changes) return exitCodeOfSides(results, failOn);
  const { tests } = results;
  const { fail, skip, error } = countStatuses(tests);
  if (error > 0) return exitCodes.environment;
  if (skip > 0 && skip === tests.length) throw new UsageError('every test was skipped, so nothing was tested');
  return fail > 0 || (skip > 0 && failOn.includes('skip')) ? exitCodes.code : exitCodes.pass;
}
