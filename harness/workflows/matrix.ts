import { UsageError } from '../base/errors.js';
import type { BuildContext } from '../build/context.js';
import { debianSource } from '../build/sources/debian.js';
import { gitSource } from '../build/sources/git.js';
import { type Cell, cellKey, cellName } from '../spec/project/cell.js';
import { parseKernelSource } from '../spec/project/kernel-source.js';
import { maxJobs } from '../spec/project/matrix.js';
import { type Project, readProject } from '../spec/project/project.js';
import { projectCells } from './setup/cells.js';
import type { MatrixOptions } from './setup/options.js';
import { openWorkspace } from './setup/workspace.js';

type MatrixJob = Cell & { name: string; shard?: string };

/** Resolves a moving kernel name such as `next` to a fixed one, so that every job gets the same kernel. */
async function pin(text: string, { mirrors }: Project, context: BuildContext): Promise<string> {
  const source = parseKernelSource(text, process.cwd());
  // Debian's archive keeps only the latest version of a series, so only the series can be pinned.
  if (source.type === 'debian') return (await debianSource(source.series, context)).description.replace(/ .*/, '');
  if (source.type !== 'tree' && source.type !== 'git') return text;
  const { description, commit } = await gitSource(source, mirrors, context);
  if (source.type === 'git') return text.replace(/(#.*)?$/, `#${commit}`);
  return text === 'mainline' ? `mainline#${commit}` : description;
}

/** Lists the jobs of the project's matrix, in the format of `strategy.matrix` in a GitHub workflow. */
export async function matrixJobs(options: MatrixOptions, signal: AbortSignal): Promise<{ include: MatrixJob[] }> {
  const project = readProject(options.config);
  const cells = projectCells(project, options);
  const count = project.matrix?.shards ?? 1;
  if (cells.length * count > maxJobs)
    throw new UsageError(`these options make more than ${maxJobs} jobs, which is all that a workflow takes`);

  await using context = openWorkspace({}, signal);
  const pins = new Map<string, string>();
  for (const { kernel = '' } of cells) if (!pins.has(kernel)) pins.set(kernel, await pin(kernel, project, context));
  const pinned = cells.map((cell) => ({ ...cell, kernel: pins.get(cell.kernel ?? '') }));
  const duplicate = pinned.find((cell, at) => pinned.findIndex((other) => cellKey(other) === cellKey(cell)) < at);
  if (duplicate) throw new UsageError(`two of the matrix's kernels are ${duplicate.kernel} today; keep one of them`);
  const shards = count === 1 ? [undefined] : Array.from({ length: count }, (_, index) => `${index + 1}/${count}`);
  const include = pinned.flatMap((cell) =>
    shards.map((shard) => ({ name: [cellName(cell), shard].filter(Boolean).join(', '), ...cell, shard })),
  );
  return { include };
}
