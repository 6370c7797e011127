import { basename } from 'node:path';
import { counted } from '../counted.js';
import { projectFileName, readProject } from '../spec/project.js';
import { defaultSuiteFolder, loadSuites } from './suites.js';

/** `kernrig lint`. It reads files and runs nothing, not even an oracle. */
export function lint(paths: string[], options: { config?: string }): void {
  const project = readProject(options.config ?? paths.find((path) => basename(path) === projectFileName));
  for (const name of project.profiles.names) project.profiles.get(name);
  const onlyProject = paths.length === 0 && project.file !== undefined && !defaultSuiteFolder(project);
  const suites = onlyProject ? [] : loadSuites(paths, project);
  const tests = suites.reduce((count, suite) => count + suite.tests.length, 0);
  process.stdout.write(`no mistakes in ${counted(suites.length, 'suite')} of ${counted(tests, 'test')}\n`);
}
