import { chmodSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { errorCode, UsageError } from '../errors.js';
import { writeWhole } from '../host/whole-file.js';
import type { Results, TestResult } from '../run/results.js';
import { chartsOf } from './charts.js';
import { writeCsv } from './csv.js';
import { renderHtml } from './html.js';
import { renderJunit } from './junit.js';
import { benchName, fullName } from './reporter.js';
import { verdictMarkdown, verdictText } from './verdict.js';
import { readWithin } from './within-folder.js';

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

/** For one test. */
const mostPlots = 40;

/** The files of one run. */
export class ResultsFolder {
  readonly path: string;
  readonly #logs = new Set<string>();

  constructor(named?: string) {
    this.path = named === undefined ? newFolder() : resolve(named);
    try {
      mkdirSync(this.path, { recursive: true });
    } catch (error) {
      if (errorCode(error) === 'EEXIST' || errorCode(error) === 'ENOTDIR')
        throw new UsageError(`--out ${named} is a file, not a folder`);
      throw error;
    }
  }

  /** Writes a test's log, and returns its path within the folder. */
  writeLog(result: TestResult, text: string): string {
    const bench = benchName(result);
    const stem = join(bench && slug(bench), slug(result.suite), slug(result.name));
    let path = `${stem}.log`;
    for (let twin = 2; this.#logs.has(path); twin++) path = `${stem}.${twin}.log`;
    this.#logs.add(path);
    mkdirSync(dirname(join(this.path, path)), { recursive: true });
    writeFileSync(join(this.path, path), text);
    return path;
  }

  /** Draws a test's metrics beside its log, and returns the paths within the folder. */
  async writePlots(result: TestResult): Promise<string[] | undefined> {
    const charts = chartsOf(result.metrics).slice(0, mostPlots);
    if (charts.length === 0 || result.log === undefined) return undefined;
    const { renderChart } = await import('./plot.js');
    const paths: string[] = [];
    for (const chart of charts) {
      const stem = `${result.log.replace(/\.log$/, '')}.${slug(chart.metric)}.${chart.x ? 'curve' : 'distribution'}`;
      let path = `${stem}.svg`;
      for (let twin = 2; paths.includes(path); twin++) path = `${stem}.${twin}.svg`;
      paths.push(path);
      writeFileSync(join(this.path, path), renderChart(chart, fullName(result)));
    }
    return paths;
  }

  /** Writes results.json, junit.xml and report.html, and the CSV files if anything was measured. */
  write(results: Results): void {
    writeWhole(join(this.path, 'results.json'), `${JSON.stringify(results, null, 2)}\n`);
    writeWhole(join(this.path, 'junit.xml'), renderJunit(results));
    writeWhole(
      join(this.path, 'report.html'),
      renderHtml(results, (path) => readWithin(this.path, path)?.toString()),
    );
    writeCsv(this.path, results.tests);
    for (const [name, render] of Object.entries({ 'verdict.txt': verdictText, 'verdict.md': verdictMarkdown })) {
      if (results.changes) writeWhole(join(this.path, name), render(results));
      else rmSync(join(this.path, name), { force: true });
    }
  }
}
