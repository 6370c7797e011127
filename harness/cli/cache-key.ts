import { KernelKeys, Surveyed } from '../build/cache/survey.js';
import type { BuildContext } from '../build/context.js';
import { Preparer, type TestEnvironment } from '../run/plan/prepare.js';
import { combine } from '../spec/project/cell.js';
import { type Project, readProject } from '../spec/project/project.js';
import { Coverage } from '../workflows/run/coverage.js';
import { cellsOf, openEnvironment, type WithAxes } from '../workflows/setup/environment.js';
import { loadTests } from '../workflows/setup/suites.js';
import { openWorkspace } from '../workflows/setup/workspace.js';
import { profileToCheck } from './check.js';
import { projectCells } from './matrix.js';
import type { KernelOptions, MachineOptions, SelectionOptions } from './options.js';

export type KeyOptions = WithAxes<MachineOptions & SelectionOptions> & { matrix?: boolean; coverage?: boolean };

/** Lists the pieces of work on a bench that each ask it for a kernel. */
type Demands = (bench: TestEnvironment, context: BuildContext) => (() => Promise<unknown>)[];

async function survey(
  project: Project,
  cells: MachineOptions[],
  signal: AbortSignal,
  demands: Demands,
): Promise<KernelKeys['kernels']> {
  await using workspace = openWorkspace({}, signal);
  using cache = new KernelKeys(workspace.cache.folder, workspace.progress, signal);
  const context = { ...workspace, cache };
  for (const cell of cells) {
    await using bench = openEnvironment(cell, project, context, { anyKernel: true, keepGoing: true });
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
): Promise<KernelKeys['kernels']> {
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
export function kernelsOfCheck(options: KernelOptions, signal: AbortSignal): Promise<KernelKeys['kernels']> {
  const project = readProject(options.config);
  const profile = profileToCheck(options, project);
  return survey(project, [options], signal, (bench) => [() => bench.kernels(profile, [])]);
}

/** `kernrig cache key`. */
export async function cacheKey(paths: string[], options: KeyOptions, signal: AbortSignal): Promise<void> {
  const { key, folders } = await kernelsOfSuites(paths, options, signal);
  process.stdout.write(`${[key, ...folders].join('\n')}\n`);
}
