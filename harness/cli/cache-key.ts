import { Survey, Surveyed } from '../build/cache/survey.js';
import type { BuildContext } from '../build/context.js';
import { Coverage } from '../coverage/coverage.js';
import { type Bench, Preparer } from '../run/prepare.js';
import { combine } from '../spec/cell.js';
import { type Project, readProject } from '../spec/project.js';
import { cellsOf, openBench, type WithAxes } from './bench.js';
import { profileToCheck } from './check.js';
import { projectCells } from './matrix.js';
import type { KernelOptions, MachineOptions, SelectionOptions } from './options.js';
import { loadTests } from './suites.js';
import { openWorkspace } from './workspace.js';

export type KeyOptions = WithAxes<MachineOptions & SelectionOptions> & { matrix?: boolean; coverage?: boolean };

/** Lists the pieces of work on a bench that each ask it for a kernel. */
type Demands = (bench: Bench, context: BuildContext) => (() => Promise<unknown>)[];

async function survey(
  project: Project,
  cells: MachineOptions[],
  signal: AbortSignal,
  demands: Demands,
): Promise<Survey['kernels']> {
  await using workspace = openWorkspace({}, signal);
  using cache = new Survey(workspace.cache.folder, workspace.progress, signal);
  const context = { ...workspace, cache };
  for (const cell of cells) {
    await using bench = openBench(cell, project, context, { anyKernel: true, keepGoing: true });
    for (const demand of demands(bench, context)) {
      await demand().catch((error) => {
        if (!(error instanceof Surveyed)) throw error;
      });
    }
  }
  return cache.kernels;
}

/** The kernels that the suites at some paths need. */
export async function kernelsOfSuites(
  paths: string[],
  options: KeyOptions,
  signal: AbortSignal,
): Promise<Survey['kernels']> {
  const project = readProject(options.config);
  const { tests } = await loadTests(paths, project, options);
  const cells = cellsOf<MachineOptions>(options, options.matrix ? projectCells(project, options) : combine(options));
  const coverage = options.coverage ? new Coverage(tests) : undefined;
  return survey(project, cells, signal, (bench, context) => {
    const preparer = new Preparer(coverage?.on(bench) ?? bench, context);
    return tests.map((test) => () => preparer.prepare(test));
  });
}

/** The kernel that `check` needs. */
export function kernelsOfCheck(options: KernelOptions, signal: AbortSignal): Promise<Survey['kernels']> {
  const project = readProject(options.config);
  const profile = profileToCheck(options, project);
  return survey(project, [options], signal, (bench) => [() => bench.kernels(profile, [])]);
}

/** `kernrig cache key`. */
export async function cacheKey(paths: string[], options: KeyOptions, signal: AbortSignal): Promise<void> {
  const { key, folders } = await kernelsOfSuites(paths, options, signal);
  process.stdout.write(`${[key, ...folders].join('\n')}\n`);
}
