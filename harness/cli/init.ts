import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { errorCode, UsageError } from '../base/errors.js';
import { packageFile } from '../base/package-files.js';
import { inert } from '../base/printable.js';
import { scanFolder } from '../build/modules/folder-content.js';
import { isKernelTree } from '../build/sources/folder.js';
import { readIfThere } from '../host/whole-file.js';
import { projectFileName } from '../spec/project/project.js';
import { mayHoldModules } from '../spec/suite/module-folder.js';
import { reloadableModule } from '../workflows/init/module-name.js';
import { projectText, schemaFolder, suiteText, workflowText } from '../workflows/init/templates.js';
import { openWorkspace } from '../workflows/setup/workspace.js';
import { schemaFiles } from './schemas.js';

const unknownAction = 'OWNER/kernrig';

/** The GitHub repository that this copy of kernrig came from, which is also its action. */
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

/** Writes a file unless something has its name. Returns whether it did. */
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

/** `kernrig init`. It reads the folder's Makefiles, and runs none. */
export async function init(signal: AbortSignal): Promise<void> {
  const folder = process.cwd();
  if (isKernelTree(folder) || !mayHoldModules(folder))
    throw new UsageError(
      "run this in a module's folder: one with a Kbuild, a Makefile or C files, and not a whole kernel",
    );
  await using context = openWorkspace({}, signal);
  const name = reloadableModule(folder, await scanFolder(folder, 'module', context));
  // GitHub looks for workflows only at the top of a repository.
  const top = repositoryTop(folder) ?? folder;
  const place = relative(top, folder);
  const workflow = relative(folder, join(top, '.github/workflows', `kernrig${place && `-${slug(place)}`}.yml`));
  const repository = ownRepository();

  const say = (text: string): void => void process.stdout.write(`${inert(text)}\n`);
  const files = {
    [`suites/${slug(name ?? basename(folder))}.yaml`]: suiteText(name),
    [projectFileName]: projectText,
    [workflow]: workflowText(`${repository ?? unknownAction}@main`, place),
    ...Object.fromEntries(Object.entries(schemaFiles()).map(([file, text]) => [`${schemaFolder}/${file}`, text])),
  };
  const written = Object.entries(files).filter(([path, text]) => {
    const wrote = writeNew(path, text);
    say(wrote ? `wrote ${path}` : `kept  ${path}, which exists`);
    return wrote;
  });
  writeNew('.kernrig/.gitignore', '*\n');
  if (!repository && written.some(([path]) => path === workflow))
    say(`in ${workflow}, replace ${unknownAction} with the GitHub repository that holds kernrig`);
  say('next: kernrig run');
}
