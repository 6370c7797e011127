import { BuildSkipped, KernelKeys } from '../build/cache/kernel-keys.js';
import type { BuildContext } from '../build/context.js';
import { moduleOptions } from '../build/modules/module-needs.js';
import { Preparer, type TestEnvironment } from '../run/plan/prepare.js';
import { type Project, readProject } from '../spec/project/project.js';
import { profileToCheck } from './check/command.js';
import { resolveModuleFolders } from './check/folders.js';
import { planRun } from './run/command.js';
import { openEnvironment } from './setup/environment.js';
import type { KernelOptions, MachineOptions, RunOptions } from './setup/options.js';
import { openWorkspace } from './setup/workspace.js';

export type Kernels = KernelKeys['kernels'];

/** Lists functions that each request one kernel from the environment. */
type KernelRequests = (environment: TestEnvironment, context: BuildContext) => (() => Promise<unknown>)[];

/** Runs the requests against a cache that only records which kernels they need. */
async function neededKernels(
  project: Project,
  cells: MachineOptions[],
  signal: AbortSignal,
  requests: KernelRequests,
): Promise<Kernels> {
  await using workspace = openWorkspace({}, signal);
  using cache = new KernelKeys(workspace.cache.folder, workspace.progress, signal);
  const context = { ...workspace, cache };
  for (const cell of cells) {
    await using environment = openEnvironment(cell, project, context, { anyKernel: true, keepGoing: true });
    for (const request of requests(environment, context)) {
      await request().catch((error) => {
        if (!(error instanceof BuildSkipped)) throw error;
      });
    }
  }
  return cache.kernels;
}

/** Returns the cache key and folders of the kernels that the suites need, without building them. */
export async function kernelsOfSuites(paths: string[], options: RunOptions, signal: AbortSignal): Promise<Kernels> {
  const { project, cells, tests, coverage } = await planRun(paths, options);
  return neededKernels(project, cells, signal, (environment, context) => {
    const preparer = new Preparer(coverage?.instrument(environment) ?? environment, context);
    return tests.map((test) => () => preparer.prepare(test));
  });
}

/** Returns the same for the kernel that `check` needs. */
export function kernelsOfCheck(paths: string[], options: KernelOptions, signal: AbortSignal): Promise<Kernels> {
  const project = readProject(options.config);
  const profile = profileToCheck(options, project);
  return neededKernels(project, [options], signal, ({ kernels }, context) =>
    resolveModuleFolders(paths).map(
      (folder) => async () => kernels(profile, [], [], { inferred: await moduleOptions(folder, context) }),
    ),
  );
}
