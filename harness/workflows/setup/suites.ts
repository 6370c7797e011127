import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../../base/errors.js';
import type { Results } from '../../results/results.js';
import type { Action, ExploreOptions } from '../../run/engine/action.js';
import { checkSteps } from '../../run/plan/check-steps.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { selectTests } from '../../run/plan/select.js';
import { verbs } from '../../run/steps/verbs.js';
import type { Project } from '../../spec/project/project.js';
import type { Suite } from '../../spec/suite/suite.js';
import { findSuiteFiles, readSuites } from '../../spec/suite/suite-files.js';
import type { SelectionOptions } from './options.js';

/** Finds `suites/` in the working folder, or else beside kernrig.yaml. */
export function defaultSuiteFolder(project: Project): string | undefined {
  return ['suites', join(project.folder, 'suites')].find((folder) => existsSync(folder));
}

/** Returns the paths that a command names, or else the default folder. */
export function pathsOrDefault(paths: string[], project: Project): string[] {
  if (paths.length > 0) return paths;
  const folder = defaultSuiteFolder(project);
  if (folder) return [folder];
  throw new UsageError('there is no suites/ folder here; name a suite file or folder (for bisect, with --suite)');
}

export function loadSuites(paths: string[], project: Project): Suite<Action>[] {
  return readSuites(findSuiteFiles(pathsOrDefault(paths, project)), { verbs, profiles: project.profiles.names });
}

/** Selects the tests that a command names, and runs every check on them that needs no build. */
export async function loadTests(
  paths: string[],
  project: Project,
  options: SelectionOptions,
): Promise<{ tests: SelectedTest[]; explore: ExploreOptions; shard: Results['shard'] }> {
  const suites = loadSuites(paths, project);
  for (const name of suites.flatMap((suite) => suite.profile ?? [])) project.profiles.get(name);
  const { tests, shard } = selectTests(suites, project.folder, options);
  const explore = { seed: options.seed ?? randomInt(2 ** 32), order: options.order };
  await checkSteps(tests, explore);
  return { tests, explore, shard };
}
