import { basename } from 'node:path';
import { counted } from '../base/counted.js';
import { projectFileName, readProject } from '../spec/project/project.js';
import { defaultSuiteFolder, loadSuites } from '../workflows/setup/suites.js';

/** `kernrig lint`. It refuses all that `run` would refuse without a kernel. */
export async function lint(paths: string[], options: { config?: string }, signal: AbortSignal): Promise<void> {
  const project = readProject(options.config ?? paths.find((path) => basename(path) === projectFileName));
  for (const name of project.profiles.names) project.profiles.get(name);
  const onlyProject = paths.length === 0 && project.file !== undefined && !defaultSuiteFolder(project);
  const suites = onlyProject ? [] : loadSuites(paths, project);
  // It is loaded late, so that a mistake in the text is reported at once.
  await (await import('../workflows/setup/named-files.js')).checkNamedFiles(project, suites, signal);
  const tests = suites.reduce((count, suite) => count + suite.tests.length, 0);
  process.stdout.write(`no mistakes in ${counted(suites.length, 'suite')} of ${counted(tests, 'test')}\n`);
}
