import { openKernelProvider } from '../build/kernel/kernel-provider.js';
import { readProject } from '../spec/project/project.js';
import { kernelChoice } from './setup/environment.js';
import type { KernelOptions } from './setup/options.js';
import { openWorkspace } from './setup/workspace.js';

/** Builds a kernel, and prints the path of its image. */
export async function buildCommand(
  options: KernelOptions,
  print: (line: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const project = readProject(options.config);
  const choice = kernelChoice(options, project);
  await using context = openWorkspace(options, signal);
  const kernel = await (await openKernelProvider(choice, project, context))(options.profile, []);
  context.progress.note(`Linux ${kernel.release} from ${kernel.source}${kernel.commit ? ` at ${kernel.commit}` : ''}`);
  print(kernel.image);
}
