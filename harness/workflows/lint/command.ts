import { basename } from 'node:path';
import { counted } from '../../base/counted.js';
import { projectFileName, readProject } from '../../spec/project/project.js';
import { defaultSuiteFolder, loadSuites } from '../setup/suites.js';

/** Throws every error that `run` can find without a kernel. Returns a summary if there is none. */
export async function lintCommand(paths: string[], options: { config?: string }, signal: AbortSignal): Promise<string> {
  const project = readProject(options.config ?? paths.find((path) => basename(path) === projectFileName));
  for (const name of project.profiles.names) project.profiles.get(name);
  const onlyProject = paths.length === 0 && project.file !== undefined && !defaultSuiteFolder(project);
  const suites = onlyProject ? [] : loadSuites(paths, project);
  // This import is slow, so it comes after the checks for mistakes in the YAML.
  await (await import('./named-files.js')).checkNamedFiles(project, suites, signal);
  const tests = suites.reduce((count, suite) => count + suite.tests.length, 0);
  return `no mistakes in ${counted(suites.length, 'suite')} of ${counted(tests, 'test')}`;
}
