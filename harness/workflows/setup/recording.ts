import picocolors from 'picocolors';
import { displayPath } from '../../base/display-path.js';
import { blame, errorText } from '../../base/errors.js';
import { inert } from '../../base/printable.js';
import type { ResultOptions, SelectionOptions } from '../../cli/options.js';
import { streamProgress } from '../../host/progress.js';
import type { Reporter, ReporterOptions } from '../../results/reporter.js';
import type { Results } from '../../results/results.js';
import { Recorder } from '../../results/store/recorder.js';
import { noResults, ResultsFolder } from '../../results/store/results-folder.js';

type Reporters = Record<ResultOptions['reporter'], () => Promise<(options: ReporterOptions) => Reporter>>;

const reporters: Reporters = {
  pretty: async () => (await import('../../report/terminal/pretty.js')).prettyReporter,
  tap: async () => (await import('../../report/terminal/tap.js')).tapReporter,
  github: async () => (await import('../../report/ci/github.js')).githubReporter,
};

const note = (text: string): void => streamProgress(process.stderr, inert).note(text);

const reasonOf = (error: unknown, signal: AbortSignal): string =>
  signal.aborted ? errorText(signal.reason) : blame(error).message;

/**
 * Runs a command with its `--out` opened before anything is read, so that one which is refused leaves no earlier
 * verdict there. `inputs` are the stored results that it reads.
 */
export async function withOut<Options extends Pick<ResultOptions, 'out' | 'folder'>, Answer>(
  options: Options,
  signal: AbortSignal,
  command: (options: Options) => Promise<Answer>,
  inputs?: string[],
): Promise<Answer> {
  if (options.out === undefined) return command(options);
  using folder = await ResultsFolder.open(options.out, note, inputs);
  try {
    return await command({ ...options, folder });
  } catch (error) {
    folder.abandon(noResults(reasonOf(error, signal)));
    throw error;
  }
}

/** Reports and stores the results of some work, also if it is cut short. */
export async function record(
  options: ResultOptions & Pick<SelectionOptions, 'shard'>,
  signal: AbortSignal,
  work: (recorder: Recorder) => Promise<void>,
): Promise<Results> {
  using opened = options.folder ? undefined : await ResultsFolder.open(options.out, note);
  const folder = options.folder ?? (opened as ResultsFolder);
  const write = (text: string): void => void process.stdout.write(text);
  const colour = picocolors.isColorSupported && (process.stdout.isTTY || process.env.FORCE_COLOR !== undefined);
  const reporter = (options.listener ?? (await reporters[options.reporter]()))({
    write,
    folder: displayPath(folder.path),
    colour,
  });
  const recorder = new Recorder(folder, reporter);
  recorder.describe({ shard: options.shard, failOn: options.failOn });
  let results: Results;
  try {
    await work(recorder);
    results = await recorder.store();
  } catch (error) {
    recorder.end(recorder.abandon(reasonOf(error, signal)));
    throw error;
  }
  recorder.end(results);
  return results;
}
