import { openKernelSupply } from '../build/kernel/kernel-supply.js';
import { readProject } from '../spec/project/project.js';
import { kernelChoice } from '../workflows/setup/environment.js';
import { openWorkspace } from '../workflows/setup/workspace.js';
import type { KernelOptions } from './options.js';

/** `kernrig build`. */
export async function build(options: KernelOptions, signal: AbortSignal): Promise<void> {
  const project = readProject(options.config);
  const choice = kernelChoice(options, project);
  await using context = openWorkspace(options, signal);
  const kernel = await (await openKernelSupply(choice, project, context))(options.profile, []);
  context.progress.note(`Linux ${kernel.release} from ${kernel.source}${kernel.commit ? ` at ${kernel.commit}` : ''}`);
  process.stdout.write(`${kernel.image}\n`);
}
