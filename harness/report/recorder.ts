import type { Results, TestResult } from '../run/results.js';
import type { Finished } from '../run/tester.js';
import { writeCollected } from './collected-files.js';
import type { Reporter } from './reporter.js';
import type { ResultsFolder } from './results-folder.js';

/** Keeps a run's results, and hands them to a reporter in the specs' order. */
export class Recorder {
  readonly #started = new Date();
  readonly #finished: (TestResult | undefined)[] = [];
  #reported = 0;
  #about: Partial<Results> = {};

  constructor(
    readonly folder: ResultsFolder,
    private readonly reporter: Reporter,
  ) {
    // Were the run killed now, the files of an earlier one in this folder would pass for its own.
    folder.write(this.#results(false));
  }

  /** `index` is the test's place in the run. */
  add(index: number, { result, log, collected }: Pick<Finished, 'result' | 'log' | 'collected'>, again?: string): void {
    const recorded = { ...result, log: log === undefined ? undefined : this.folder.writeLog(result, log), again };
    writeCollected(this.folder.path, recorded, collected);
    this.#finished[index] = recorded;
    for (let next = this.#finished[this.#reported]; next; next = this.#finished[++this.#reported])
      this.reporter.test(next);
  }

  /** Adds keys to the top of results.json. */
  describe(about: Partial<Results>): void {
    this.#about = { ...this.#about, ...about };
  }

  /** Draws the plots. It waits for the end of the tests, whose timers it would hold up. */
  async plot(): Promise<void> {
    for (const result of this.#finished) if (result) result.plots = await this.folder.writePlots(result);
  }

  /** Writes the files. `error` says what cut the run short, if anything did. */
  end(error?: string): Results {
    const results = this.#results(error === undefined, error);
    for (const result of this.#finished.slice(this.#reported)) if (result) this.reporter.test(result);
    this.folder.write(results);
    this.reporter.end(results);
    return results;
  }

  #results(complete: boolean, error?: string): Results {
    const tests = this.#finished.filter((result) => result !== undefined);
    return {
      version: 1,
      complete,
      started: this.#started.toISOString(),
      durationMs: Date.now() - this.#started.getTime(),
      error,
      ...this.#about,
      tests,
    };
  }
}
