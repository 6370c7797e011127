import type { StoredTest } from '../compare/merge.js';
import type { Reporter } from '../reporter.js';
import type { Results, TestResult } from '../results.js';
import { writeCollected } from './collected-files.js';
import type { ResultsFolder } from './results-folder.js';

/** Stores a run's results, and passes them to a reporter in the order of the suites, whatever order they finish in. */
export class Recorder {
  readonly #started = new Date();
  readonly #finished: (TestResult | undefined)[] = [];
  #reported = 0;
  #about: Partial<Results> = {};

  constructor(
    readonly folder: ResultsFolder,
    private readonly reporter: Reporter,
  ) {}

  /** `index` is the test's position in the run, and `again` is the command that repeats it. */
  add(index: number, { result, log, collected }: StoredTest, again?: string): void {
    const recorded: TestResult = { ...result, log: undefined, collected: undefined, again };
    this.#finished[index] = recorded;
    try {
      if (log !== undefined) recorded.log = this.folder.writeLog(result, log);
      writeCollected(this.folder.files, recorded, collected);
    } finally {
      // Keep the verdict even if the disk had no room for the log.
      this.folder.addTest(this.#heading(false), recorded);
    }
    for (let next = this.#finished[this.#reported]; next; next = this.#finished[++this.#reported])
      this.reporter.test(next);
  }

  /** Adds keys to the top of results.json. */
  describe(about: Partial<Results>): void {
    this.#about = { ...this.#about, ...about };
  }

  /** Writes the files of a complete run. Plots are drawn only now, because drawing would delay the tests' timers. */
  async store(): Promise<Results> {
    for (const result of this.#finished) if (result) result.plots = await this.folder.writePlots(result);
    const results = this.#results(true);
    this.folder.finish(results);
    return results;
  }

  /** Stores the partial results of a run, with the error that ended it. */
  abandon(error: string): Results {
    const results = { ...this.#results(false), complete: false, error };
    this.folder.abandon(results);
    return results;
  }

  /** Reports the results that were waiting for an earlier test, and then the summary. */
  end(results: Results): void {
    for (const result of this.#finished.slice(this.#reported)) if (result) this.reporter.test(result);
    this.reporter.end(results);
  }

  #heading(complete: boolean): Omit<Results, 'tests'> {
    const [started, durationMs] = [this.#started.toISOString(), Date.now() - this.#started.getTime()];
    return { version: 1, complete, started, durationMs, ...this.#about };
  }

  #results(complete: boolean): Results {
    return { ...this.#heading(complete), tests: this.#finished.filter((result) => result !== undefined) };
  }
}
