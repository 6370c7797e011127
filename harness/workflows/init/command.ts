import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { errorCode, UsageError } from '../../base/errors.js';
import { packageFile } from '../../base/package-files.js';
import { scanFolder } from '../../build/modules/folder-content.js';
import { isKernelTree } from '../../build/sources/folder.js';
import { readIfThere } from '../../host/whole-file.js';
import { projectFileName } from '../../spec/project/project.js';
import { mayHoldModules } from '../../spec/suite/module-folder.js';
import { openWorkspace } from '../setup/workspace.js';
import { reloadableModule } from './module-name.js';
import { schemaFiles } from './schemas.js';
import { schemaFolder, starterProject, starterSuite, starterWorkflow } from './templates.js';

const unknownAction = 'OWNER/kernrig';

/** Finds the GitHub repository that this copy of kernrig came from. The generated workflow uses it as its action. */
function ownRepository(): string | undefined {
  const { repository } = JSON.parse(readIfThere(packageFile('package.json')) ?? '{}');
  const origin = /\[remote "origin"\][^[]*/.exec(readIfThere(packageFile('.git/config')) ?? '')?.[0];
  return /github(?:\.com[:/]|:)([\w-]+\/[\w.-]+?)(?:\.git)?\/?(?:\s|$)/.exec(
    repository?.url ?? repository ?? origin,
  )?.[1];
}

function repositoryTop(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryTop(dirname(folder));
}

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
  const repository = ownRepository();

  const files = {
    [`suites/${slug(name ?? basename(folder))}.yaml`]: starterSuite(name),
    [projectFileName]: starterProject,
    [workflow]: starterWorkflow(`${repository ?? unknownAction}@main`, subfolder),
    ...Object.fromEntries(Object.entries(schemaFiles()).map(([file, text]) => [`${schemaFolder}/${file}`, text])),
  };
  const written = Object.entries(files).filter(([path, text]) => {
    const wrote = writeNew(path, text);
    print(wrote ? `wrote ${path}` : `kept  ${path}, which exists`);
    return wrote;
  });
  writeNew('.kernrig/.gitignore', '*\n');
  if (!repository && written.some(([path]) => path === workflow))
    print(`in ${workflow}, replace ${unknownAction} with the GitHub repository that holds kernrig`);
  print('next: kernrig run');
}
