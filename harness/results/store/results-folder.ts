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
import { cellLabel } from '../reporter.js';
import type { Results, TestResult } from '../results.js';
import { emptyResults, GrowingResults } from './growing-results.js';
import { OwnFiles, ownFilesManifest } from './own-files.js';
import { adoptUnlisted } from './unlisted-files.js';

/** Renders results as files. report/result-files.ts is the implementation, which the caller passes in. */
export interface Renderers {
  /** The files that describe a whole run. */
  summaries: {
    names: string[];
    /** Returns the content for each name, or nothing if the files do not apply. `read` reads a log or a plot. */
    render(results: Results, read: (path: string) => string | undefined): (string | Buffer)[];
  }[];
  plots(result: TestResult): Promise<{ metric: string; kind: string; svg: string }[]>;
}

/** Turns a name into a path component with no slash or dot, short enough for any file system. */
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
    // The link is only a convenience. Another run may have just created it, or the file system may have no symlinks.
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
  // `report` must work on a host without flock. `run` fails later on such a host, and says what to install.
  if (!findProgram('flock')) return undefined;
  const lock = await tryLock(join(path, ownFilesManifest));
  if (lock) return lock;
  throw new UsageError(`another run is using ${displayPath(path)}; wait for it, or name another folder with --out`);
}

const resultsName = 'results.json';

/** Reads the folder's results.json, if it exists and kernrig wrote it. */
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

/** The results of a run that has not reached its first test. */
export function noResults(error?: string): Results {
  return { version: 1, complete: false, started: new Date().toISOString(), durationMs: 0, error, tests: [] };
}

/** The folder that one run writes its files to. It is locked against other runs until it is disposed of. */
export class ResultsFolder implements Disposable {
  readonly path: string;
  /** The partial results.json. Undefined once the results are final, or if the command reads this folder's results. */
  #growing?: GrowingResults;

  private constructor(
    readonly files: OwnFiles,
    private readonly lock: Lock | undefined,
    private readonly renderers: Renderers,
    private readonly note: (text: string) => void,
  ) {
    this.path = files.root;
  }

  /**
   * Opens the named folder or a new one, and removes an earlier run's results, which could be mistaken for this run's.
   * If the folder is among the command's `inputs`, the earlier results stay until the new ones are complete.
   */
  static async open(
    named: string | undefined,
    renderers: Renderers,
    note: (text: string) => void,
    inputs: string[] = [],
  ): Promise<ResultsFolder> {
    const path = named === undefined ? newFolder() : namedFolder(named);
    const lock = await lockFolder(path);
    const folder = new ResultsFolder(new OwnFiles(path), lock, renderers, note);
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
    const cell = cellLabel(result);
    return this.files.write(join(cell && slug(cell), slug(result.suite), `${slug(result.name)}.log`), text);
  }

  /** Writes the plots of a test's metrics beside its log, and returns their paths within the folder. */
  async writePlots(result: TestResult): Promise<string[] | undefined> {
    const stem = result.log?.replace(/\.log$/, '');
    const plots = stem === undefined ? [] : await this.renderers.plots(result);
    if (plots.length === 0) return undefined;
    return plots.map(({ metric, kind, svg }) => this.files.write(`${stem}.${slug(metric)}.${kind}.svg`, svg));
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

  /** Stores as much as possible of a run that an error has ended. Does nothing once the results are final. */
  abandon(results: Results): void {
    const growing = this.#growing;
    if (!growing) return;
    for (const store of [() => growing.update(results), () => this.finish(results)]) {
      try {
        store();
      } catch (error) {
        // The disk is probably full. results.json already has the verdicts, and the caller reports the original error.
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
    // Other programs look for these files by name, so kernrig cannot fall back to a numbered name.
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
    const names = this.renderers.summaries.flatMap((it) => it.names);
    // A summary is numbered, as in metrics.2.csv, if a file of the user's has its name.
    for (const entry of readdirSync(this.path, { withFileTypes: true }))
      if (entry.isFile() && names.includes(entry.name.replace(/\.\d+\./, '.'))) this.files.remove(entry.name);
  }

  #writeSummaries(results: Results): void {
    this.#removeSummaries();
    const read = (path: string): string | undefined => readWithin(this.path, path)?.toString();
    const summaries = this.renderers.summaries.flatMap(({ names, render }) =>
      render(results, read).map((content, at) => ({ name: names[at] as string, content })),
    );
    for (const { name, content } of summaries) {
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
