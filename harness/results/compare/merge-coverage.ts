import { readWithin } from '../../host/within-folder.js';
import type { CoverageSummary } from '../results.js';
import { addLcov, type CoverageCounts, lcovName, renderLcov, summariseFiles } from '../store/lcov.js';
import type { OwnFiles } from '../store/own-files.js';
import type { StoredRun } from '../store/stored.js';

/** Adds up the coverage of stored runs, and writes the lcov file. Undefined unless every run has coverage. */
export function mergeCoverage(runs: readonly StoredRun[], into: OwnFiles): CoverageSummary | undefined {
  const counts: CoverageCounts = new Map();
  let uncounted = 0;
  for (const { folder, results } of runs) {
    const lcov = results.coverage && readWithin(folder, results.coverage.lcov);
    if (!lcov) return undefined;
    addLcov(counts, lcov.toString());
    uncounted += results.coverage?.uncounted ?? 0;
  }
  const modules = runs.flatMap(({ results }) => results.coverage?.modules ?? []);
  const sources = runs.flatMap(({ results }) => results.coverage?.sources ?? []);
  const ofCheck = modules.length > 0 && { modules, sources };
  return { lcov: into.write(lcovName, renderLcov(counts)), files: summariseFiles(counts), uncounted, ...ofCheck };
}
