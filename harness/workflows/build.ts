import { existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { UsageError } from '../base/errors.js';
import { isKernelFile, saveKernelFile } from '../build/kernel/kernel-file.js';
import { openKernelProvider } from '../build/kernel/kernel-provider.js';
import { readProject } from '../spec/project/project.js';
import { kernelChoice } from './setup/environment.js';
import type { KernelOptions } from './setup/options.js';
import { openWorkspace } from './setup/workspace.js';

/** Rejects, before the build, a path that cannot be written or that holds anything but an earlier saved kernel. */
function checkSavePath(file: string): void {
  if (!statSync(dirname(resolve(file)), { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(`--save ${file}: there is no such folder`);
  if (existsSync(resolve(file)) && !isKernelFile(resolve(file)))
    throw new UsageError(`--save ${file} exists already, and is not a saved kernel`);
}

/** Builds a kernel, and prints the path of its image. */
export async function buildCommand(
  options: KernelOptions & { save?: string },
  print: (line: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const project = readProject(options.config);
  const choice = kernelChoice(options, project);
  const { save } = options;
  if (save !== undefined) checkSavePath(save);
  await using context = openWorkspace(options, signal);
  const kernel = await (await openKernelProvider(choice, project, context))(options.profile, []);
  context.progress.note(`Linux ${kernel.release} from ${kernel.source}${kernel.commit ? ` at ${kernel.commit}` : ''}`);
  if (save !== undefined) context.progress.note(`its SHA-256 is ${await saveKernelFile(kernel, save, context)}`);
  print(kernel.image);
}
