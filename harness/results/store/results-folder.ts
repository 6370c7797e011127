import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { errorCode, UsageError } from '../../base/errors.js';
import { type Lock, tryLock } from '../../host/lock.js';
import { findProgram } from '../../host/tools.js';
import { readWithin } from '../../host/within-folder.js';
import { chartsOf } from '../../report/charts/charts.js';
import { csvFiles } from '../../report/charts/csv.js';
import { renderJunit } from '../../report/ci/junit.js';
import { renderHtml } from '../../report/html/page.js';
import { verdictMarkdown, verdictText } from '../../report/verdict.js';
import { cellLabel, fullName } from '../reporter.js';
import type { Results, TestResult } from '../results.js';
import { emptyResults, GrowingResults } from './growing-results.js';
import { listName, OwnFiles } from './own-files.js';
import { adoptUnlisted } from './unlisted-files.js';

/** A name as a part of a path: no separator, no dots, and short enough for any file system. */
function slug(name: string): string {
  const words = name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['test'];
  return [...words.join('-')].slice(0, 60).join('');
}

function newFolder(): string {
  const parent = resolve('.kernrig', 'results');
  mkdirSync(parent, { recursive: true });
  if (!existsSync(join(parent, '..', '.gitignore'))) writeFileSync(join(parent, '..', '.gitignore'), '*\n');
  const folder = mkdtempSync(join(parent, `${new Date().toISOString().slice(0, 19).replaceAll(':', '')}-`));
  chmodSync(folder, 0o755);
  try {
    rmSync(join(parent, 'latest'), { force: true });
    symlinkSync(basename(folder), join(parent, 'latest'));
  } catch {
    // The link is a convenience, which another run may have just made, or the file system may not offer.
  }
  return folder;
}

function namedFolder(named: string): string {
  try {
    mkdirSync(named, { recursive: true });
  } catch (error) {
    if (errorCode(error) === 'EEXIST' || errorCode(error) === 'ENOTDIR')
      throw new UsageError(`--out ${named} is a file, not a folder`);
    throw error;
  }
  return resolve(named);
}

async function lockFolder(path: string): Promise<Lock | undefined> {
  // A host without flock can run no test, and `run` says what to install; `report` needs no tool at all.
  if (!findProgram('flock')) return undefined;
  const lock = await tryLock(join(path, listName));
  if (lock) return lock;
  throw new UsageError(`another run is using ${displayPath(path)}; wait for it, or name another folder with --out`);
}

const resultsName = 'results.json';

/** The results that a folder holds, if its results.json is kernrig's. */
async function earlierResults(folder: string): Promise<Results | undefined> {
  const file = join(folder, resultsName);
  if (!lstatSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const { readResults } = await import('./stored.js');
  try {
    return readResults(file);
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/** The files, other than results.json, that speak for a whole run. */
const summaryName = /^(junit\.xml|report\.html|(metrics|samples)(\.\d+)?\.csv|verdict(\.\d+)?\.(txt|md))$/;

/** For one test. */
const mostPlots = 40;

/** The results of a run that has not got to its first test. */
export function noResults(error?: string): Results {
  return { version: 1, complete: false, started: new Date().toISOString(), durationMs: 0, error, tests: [] };
}

/** The files of one run, in a folder that no other run can use meanwhile. */
export class ResultsFolder implements Disposable {
  readonly path: string;
  /** Absent once the results are final, and in a folder whose results the command reads. */
  #growing?: GrowingResults;

  private constructor(
    readonly files: OwnFiles,
    private readonly lock: Lock | undefined,
    private readonly note: (text: string) => void,
  ) {
    this.path = files.root;
  }

  /**
   * Opens the named folder or a new one, and withdraws the verdict of an earlier run, which would pass for this run's.
   * If the folder is among the `inputs` that the command reads, its results stay until new ones are whole.
   */
  static async open(
    named: string | undefined,
    note: (text: string) => void,
    inputs: string[] = [],
  ): Promise<ResultsFolder> {
    const path = named === undefined ? newFolder() : namedFolder(named);
    const lock = await lockFolder(path);
    const folder = new ResultsFolder(new OwnFiles(path), lock, note);
    const results = join(realpathSync(path), resultsName, '/');
    const isInput = inputs.some((it) => existsSync(it) && results.startsWith(join(realpathSync(it), '/')));
    try {
      await folder.#takeOver(isInput);
      return folder;
    } catch (error) {
      folder[Symbol.dispose]();
      throw error;
    }
  }

  /** Writes a test's log, and returns its path within the folder. */
  writeLog(result: TestResult, text: string): string {
    const bench = cellLabel(result);
    return this.files.write(join(bench && slug(bench), slug(result.suite), `${slug(result.name)}.log`), text);
  }

  /** Draws a test's metrics beside its log, and returns the paths within the folder. */
  async writePlots(result: TestResult): Promise<string[] | undefined> {
    const charts = chartsOf(result.metrics).slice(0, mostPlots);
    if (charts.length === 0 || result.log === undefined) return undefined;
    const { renderChart } = await import('../../report/charts/plot.js');
    const stem = result.log.replace(/\.log$/, '');
    return charts.map((chart) => {
      const path = `${stem}.${slug(chart.metric)}.${chart.x ? 'curve' : 'distribution'}.svg`;
      return this.files.write(path, renderChart(chart, fullName(result)));
    });
  }

  /** Adds a test to the results.json of the unfinished run. */
  addTest(about: Omit<Results, 'tests'>, result: TestResult): void {
    this.#growing?.update(about, result);
  }

  /** Writes the final results, in every format. */
  finish(results: Results): void {
    this.#writeSummaries(results);
    this.files.replace(resultsName, `${JSON.stringify(results, null, 2)}\n`);
    this.#stopGrowing();
  }

  /** Stores what it can of a run that an error has cut short. It does nothing once the results are final. */
  abandon(results: Results): void {
    const growing = this.#growing;
    if (!growing) return;
    for (const store of [() => growing.update(results), () => this.finish(results)]) {
      try {
        store();
      } catch (error) {
        // The disk is full, most likely. results.json has the verdicts already, and the first error is the one to tell.
        if (!errorCode(error)) throw error;
      }
    }
    this.#stopGrowing();
  }

  [Symbol.dispose](): void {
    using _lock = this.lock;
    using _files = this.files;
    this.#stopGrowing();
  }

  async #takeOver(isInput: boolean): Promise<void> {
    const { files } = this;
    const earlier = await earlierResults(this.path);
    if (!files.listed) adoptUnlisted(files, earlier);
    if (!isInput) {
      if (earlier) rmSync(join(this.path, resultsName));
      this.#removeSummaries();
    }
    // Other programs look for these by name, so they cannot be written under another.
    const foreign = [...(earlier ? [] : [resultsName]), 'junit.xml', 'report.html'].find((it) => files.isForeign(it));
    if (foreign) {
      const file = displayPath(join(this.path, foreign));
      throw new UsageError(`${file} is not a file that kernrig wrote; move it, or name another folder with --out`);
    }
    if (isInput) return;
    const results = noResults();
    files.replace(resultsName, emptyResults(results));
    this.#growing = new GrowingResults(join(this.path, resultsName));
    this.#writeSummaries(results);
  }

  #removeSummaries(): void {
    for (const entry of readdirSync(this.path, { withFileTypes: true }))
      if (entry.isFile() && summaryName.test(entry.name)) this.files.remove(entry.name);
  }

  #writeSummaries(results: Results): void {
    this.#removeSummaries();
    const summaries = {
      'junit.xml': renderJunit(results),
      'report.html': renderHtml(results, (path) => readWithin(this.path, path)?.toString()),
      ...csvFiles(results.tests),
      ...(results.changes && { 'verdict.txt': verdictText(results), 'verdict.md': verdictMarkdown(results) }),
    };
    for (const [name, content] of Object.entries(summaries)) {
      const path = this.files.write(name, content);
      if (path !== name)
        this.note(`${displayPath(join(this.path, name))} is not a file that kernrig wrote, so this run's is ${path}`);
    }
  }

  #stopGrowing(): void {
    this.#growing?.[Symbol.dispose]();
    this.#growing = undefined;
  }
}
