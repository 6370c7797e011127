import { EnvironmentError, UsageError } from '../base/errors.js';
import { readWithin } from '../host/within-folder.js';
import { againstBase } from '../results/compare/against-base.js';
import { mergeRuns } from '../results/compare/merge.js';
import { mergeCoverage } from '../results/compare/merge-coverage.js';
import { exitCodeOf } from '../results/exit-code.js';
import { readRuns } from '../results/store/stored.js';
import { axes, type Cell, varyingValues } from '../spec/project/cell.js';
import { readProject } from '../spec/project/project.js';
import { projectCells } from './setup/cells.js';
import type { MatrixOptions } from './setup/options.js';
import type { Caller } from './setup/recording.js';

type ReportOptions = MatrixOptions & { failOn?: string[]; base?: string[]; matrix?: boolean };

/** Merges stored results and records them as one run. `--out` may be one of the folders that it reads. */
export async function reportCommand(paths: string[], options: ReportOptions, { record }: Caller): Promise<number> {
  if (!options.matrix && axes.some((axis) => options[axis]))
    throw new UsageError('an option that replaces an axis of the matrix needs --matrix');
  const wanted = options.matrix ? projectCells(readProject(options.config), options) : [];
  const runs = readRuns(paths);
  const merged = mergeRuns(runs, wanted);
  const { about, entries } = options.base ? againstBase(mergeRuns(readRuns(options.base)), merged) : merged;

  const shown = <T extends { cell?: Cell }>(it: T): T => ({
    ...it,
    cell: it.cell && varyingValues(it.cell, about.cells),
  });
  const failOn = [...new Set([...(options.failOn ?? []), ...(about.failOn ?? [])])];
  const results = await record(async (recorder) => {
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
