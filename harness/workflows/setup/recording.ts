import { displayPath } from '../../base/display-path.js';
import { classifyError, errorText } from '../../base/errors.js';
import { printableInCi } from '../../base/printable.js';
import { streamProgress } from '../../host/progress.js';
import type { Reporter } from '../../results/reporter.js';
import type { Results } from '../../results/results.js';
import { Recorder } from '../../results/store/recorder.js';
import { noResults, type Renderers, ResultsFolder } from '../../results/store/results-folder.js';

/** Where and how a command's results are written. The command line or the library fills this in. */
export interface Destination extends Pick<Results, 'shard' | 'failOn'> {
  out?: string;
  /** The stored results that the command reads, which may be inside `out`. */
  inputs?: string[];
  /** They are slow to load, and a `shell` that passes stores nothing. */
  renderers(): Promise<Renderers>;
  /** `folder` is the results folder, as the user would type it. */
  reporter(folder: string): Reporter;
}

/** What the command line or the library gives to a command that records results. */
export interface Caller {
  /** Runs `work`, and reports and stores the results that it adds, even if it throws. */
  record(work: (recorder: Recorder) => Promise<void>): Promise<Results>;
  signal: AbortSignal;
}

/**
 * Runs a command that records results. An `--out` folder is opened before the command reads anything, so that a
 * rejected command leaves no earlier verdict there. Without `--out`, a folder is created only when the command records.
 */
export async function withRecording<T>(
  { out, inputs, renderers, reporter, shard, failOn }: Destination,
  signal: AbortSignal,
  command: (caller: Caller) => Promise<T>,
): Promise<T> {
  const { note } = streamProgress(process.stderr, printableInCi);
  const reasonOf = (error: unknown): string =>
    signal.aborted ? errorText(signal.reason) : classifyError(error).message;
  using named = out === undefined ? undefined : await ResultsFolder.open(out, await renderers(), note, inputs);

  const record: Caller['record'] = async (work) => {
    using created = named ? undefined : await ResultsFolder.open(undefined, await renderers(), note);
    const folder = named ?? (created as ResultsFolder);
    const recorder = new Recorder(folder, reporter(displayPath(folder.path)));
    recorder.describe({ shard, failOn });
    let results: Results;
    try {
      await work(recorder);
      results = await recorder.store();
    } catch (error) {
      recorder.end(recorder.abandon(reasonOf(error)));
      throw error;
    }
    recorder.end(results);
    return results;
  };

  try {
    return await command({ record, signal });
  } catch (error) {
    named?.abandon(noResults(reasonOf(error)));
    throw error;
  }
}
