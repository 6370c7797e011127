import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { errorCode, UsageError } from '../../base/errors.js';
import { scanFolder } from '../../build/modules/folder-content.js';
import { isKernelTree } from '../../build/sources/folder.js';
import { projectFileName } from '../../spec/project/project.js';
import { mayHoldModules } from '../../spec/suite/module-folder.js';
import { openWorkspace } from '../setup/workspace.js';
import { findAction, repositoryTop } from './action.js';
import { reloadableModule } from './module-name.js';
import { schemaFiles } from './schemas.js';
import { schemaFolder, starterProject, starterSuite, starterWorkflow } from './templates.js';

const unknownRepository = 'OWNER/kernrig';

/** Writes a file unless the path exists, and returns whether it wrote. */
function writeNew(path: string, text: string): boolean {
  try {
    mkdirSync(dirname(path), { recursive: true });
  } catch (error) {
    if (!['EEXIST', 'ENOTDIR', 'ENOENT'].includes(errorCode(error) ?? '')) throw error;
    throw new UsageError(`cannot write ${path}: ${dirname(path)} is not a folder`);
  }
  try {
    writeFileSync(path, text, { flag: 'wx' });
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}

const slug = (text: string): string => text.match(/[\p{L}\p{N}_]+/gu)?.join('-') ?? 'module';

/** Writes starter files for the module in the working folder. It reads the Makefiles, but never runs them. */
export async function initCommand(print: (line: string) => void, signal: AbortSignal): Promise<void> {
  const folder = process.cwd();
  if (isKernelTree(folder) || !mayHoldModules(folder))
    throw new UsageError(
      "run this in a module's folder: one with a Kbuild, a Makefile or C files, and not a whole kernel",
    );
  await using context = openWorkspace({}, signal);
  const name = reloadableModule(folder, await scanFolder(folder, 'module', context));
  // GitHub looks for workflows only at the top of a repository.
  const top = repositoryTop(folder) ?? folder;
  const subfolder = relative(top, folder);
  const workflow = relative(folder, join(top, '.github/workflows', `kernrig${subfolder && `-${slug(subfolder)}`}.yml`));
  const action = findAction(top);

  const files = {
    [`suites/${slug(name ?? basename(folder))}.yaml`]: starterSuite(name),
    [projectFileName]: starterProject,
    [workflow]: starterWorkflow(action ?? { uses: `${unknownRepository}@main` }, subfolder),
    ...Object.fromEntries(Object.entries(schemaFiles()).map(([file, text]) => [`${schemaFolder}/${file}`, text])),
  };
  const written = Object.entries(files).filter(([path, text]) => {
    const wrote = writeNew(path, text);
    print(wrote ? `wrote ${path}` : `kept  ${path}, which exists`);
    return wrote;
  });
  writeNew('.kernrig/.gitignore', '*\n');
  if (!action && written.some(([path]) => path === workflow))
    print(`in ${workflow}, replace ${unknownRepository} with the GitHub repository that holds kernrig`);
  print('next: kernrig run');
}
