import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../errors.js';
import type { Action } from '../run/action.js';
import { verbs } from '../run/steps/verbs.js';
import type { Project } from '../spec/project.js';
import type { Suite } from '../spec/suite.js';
import { findSuiteFiles, readSuites } from '../spec/suite-files.js';

/** `suites/` in the working folder, or else beside kernrig.yaml. */
export function defaultSuiteFolder(project: Project): string | undefined {
  return ['suites', join(project.folder, 'suites')].find((folder) => existsSync(folder));
}

/** Reads the suites that a command names. */
export function loadSuites(paths: string[], project: Project): Suite<Action>[] {
  const fallback = paths.length > 0 ? undefined : defaultSuiteFolder(project);
  if (paths.length === 0 && !fallback)
    throw new UsageError('there is no suites/ folder here; name a suite file or folder');
  return readSuites(findSuiteFiles(fallback ? [fallback] : paths), { verbs, profiles: project.profiles.names });
}
