import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../errors.js';
import type { Action, ExploreOptions } from '../run/action.js';
import { checkSteps } from '../run/check-steps.js';
import type { Selected } from '../run/job.js';
import type { Results } from '../run/results.js';
import { selectTests } from '../run/select.js';
import { verbs } from '../run/steps/verbs.js';
import type { Project } from '../spec/project.js';
import type { Suite } from '../spec/suite.js';
import { findSuiteFiles, readSuites } from '../spec/suite-files.js';
import type { SelectionOptions } from './options.js';

/** `suites/` in the working folder, or else beside kernrig.yaml. */
export function defaultSuiteFolder(project: Project): string | undefined {
  return ['suites', join(project.folder, 'suites')].find((folder) => existsSync(folder));
}

/** Reads the suites that a command names. */
export function loadSuites(paths: string[], project: Project): Suite<Action>[] {
  const fallback = paths.length > 0 ? undefined : defaultSuiteFolder(project);
  if (paths.length === 0 && !fallback)
    throw new UsageError(
      'there is no suites/ folder here; name a suite file or folder (for validate and bisect, with --suite)',
    );
  return readSuites(findSuiteFiles(fallback ? [fallback] : paths), { verbs, profiles: project.profiles.names });
}

/** The tests that a command selects, checked as far as they can be before anything is built. */
export async function loadTests(
  paths: string[],
  project: Project,
  options: SelectionOptions,
): Promise<{ tests: Selected[]; explore: ExploreOptions; shard: Results['shard'] }> {
  const suites = loadSuites(paths, project);
  for (const name of suites.flatMap((suite) => suite.profile ?? [])) project.profiles.get(name);
  const { tests, shard } = selectTests(suites, project.folder, options);
  const explore = { seed: options.seed ?? randomInt(2 ** 32), order: options.order };
  await checkSteps(tests, explore);
  return { tests, explore, shard };
}
