import { mergeCoverage } from '../coverage/merge.js';
import { EnvironmentError, UsageError } from '../errors.js';
import { againstBase } from '../report/against-base.js';
import { exitCodeOf } from '../report/exit-code.js';
import { merge } from '../report/merge.js';
import { readRuns } from '../report/stored.js';
import { readWithin } from '../report/within-folder.js';
import { axes, type Cell, distinguish } from '../spec/cell.js';
import { readProject } from '../spec/project.js';
import { type MatrixOptions, projectCells } from './matrix.js';
import type { ResultOptions } from './options.js';
import { record } from './recording.js';

type ReportOptions = ResultOptions & MatrixOptions & { base?: string[]; matrix?: boolean };

/** `kernrig report`. `--out` may be a folder that it reads. */
export async function report(paths: string[], options: ReportOptions, signal: AbortSignal): Promise<number> {
  if (!options.matrix && axes.some((axis) => options[axis]))
    throw new UsageError('an option that replaces an axis of the matrix needs --matrix');
  const wanted = options.matrix ? projectCells(readProject(options.config), options) : [];
  const runs = readRuns(paths);
  const merged = merge(runs, wanted);
  const { about, entries } = options.base ? againstBase(merge(readRuns(options.base)), merged) : merged;

  const shown = <T extends { cell?: Cell }>(it: T): T => ({
    ...it,
    cell: it.cell && distinguish(it.cell, about.cells),
  });
  const failOn = [...new Set([...(options.failOn ?? []), ...(about.failOn ?? [])])];
  const results = await record(options, signal, async (recorder) => {
    for (const patch of about.validation?.patches ?? []) {
      const text = runs.map(({ folder }) => readWithin(folder, patch.file)).find(Boolean);
      if (text) patch.file = recorder.folder.files.write(patch.file, text);
    }
    for (const [index, { result, log, collected }] of entries.entries())
      recorder.add(index, { result: shown(result), log, collected }, result.again);
    recorder.describe({
      ...about,
      coverage: mergeCoverage(runs, recorder.folder.files),
      changes: about.changes?.map(shown),
      comparisons: about.comparisons?.map(shown),
      failOn: failOn.length > 0 ? failOn : undefined,
    });
  });
  if (runs.some((it) => !it.results.complete)) throw new EnvironmentError(results.error);
  if (!results.complete) throw new UsageError(results.error);
  return exitCodeOf(results);
}
