import picocolors from 'picocolors';
import { blame, errorText } from '../errors.js';
import { Recorder } from '../report/recorder.js';
import type { Reporter, ReporterOptions } from '../report/reporter.js';
import { ResultsFolder } from '../report/results-folder.js';
import type { Results } from '../run/results.js';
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
  recorder.describe({ shard: options.shard, failOn: options.failOn });
  try {
    await work(recorder);
    await recorder.plot();
  } catch (error) {
    recorder.end(signal.aborted ? errorText(signal.reason) : blame(error).message);
    throw error;
  }
  return recorder.end();
}
