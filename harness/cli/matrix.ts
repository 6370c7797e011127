import { displayPath } from '../base/display-path.js';
import { UsageError } from '../base/errors.js';
import type { BuildContext } from '../build/context.js';
import { defaultSource } from '../build/kernel/kernel-supply.js';
import { debianSource } from '../build/sources/debian.js';
import { gitSource } from '../build/sources/git.js';
import { type Axis, type Cell, cellKey, cellName } from '../spec/project/cell.js';
import { parseKernelSource } from '../spec/project/kernel-source.js';
import { kernelOption, matrixCells, mostJobs } from '../spec/project/matrix.js';
import { type Project, projectFileName, readProject } from '../spec/project/project.js';
import { kernelChoice } from '../workflows/setup/environment.js';
import { openWorkspace } from '../workflows/setup/workspace.js';

/** The options that name a project, and replace axes of its matrix. */
export type MatrixOptions = { config?: string } & Partial<Record<Axis, string[]>>;

type Job = Cell & { name: string; shard?: string };

/** The cells of a project's matrix, each of which names its kernel. */
export function projectCells(project: Project, options: MatrixOptions): Cell[] {
  if (!project.matrix) {
    const lack = project.file ? `${displayPath(project.file)} has no "matrix"` : `there is no ${projectFileName} here`;
    throw new UsageError(
      `${lack}; write one such as "matrix: { kernel: [next, mainline], profile: [preempt, debug] }"`,
    );
  }
  const kernel = kernelOption(defaultSource(project).text, project.folder);
  const cells = matrixCells(project.matrix, options, { kernel });
  if (cells.length === 0) throw new UsageError('the matrix excludes every cell that these options leave');
  for (const cell of cells) kernelChoice(cell, project);
  return cells;
}

/** A name that means on any machine, and later, what this one means here and now. */
async function pin(text: string, { mirrors }: Project, context: BuildContext): Promise<string> {
  const source = parseKernelSource(text, process.cwd());
  // An archive keeps one version of a series, so there is none to go back to.
  if (source.type === 'debian') return (await debianSource(source.series, context)).description.replace(/ .*/, '');
  if (source.type !== 'tree' && source.type !== 'git') return text;
  const { description, commit } = await gitSource(source, mirrors, context);
  if (source.type === 'git') return text.replace(/(#.*)?$/, `#${commit}`);
  return text === 'mainline' ? `mainline#${commit}` : description;
}

/** The jobs of a project's matrix, as a workflow's `strategy.matrix` takes them. */
export async function matrixJobs(options: MatrixOptions, signal: AbortSignal): Promise<{ include: Job[] }> {
  const project = readProject(options.config);
  const cells = projectCells(project, options);
  const count = project.matrix?.shards ?? 1;
  if (cells.length * count > mostJobs)
    throw new UsageError(`these options make more than ${mostJobs} jobs, which is all that a workflow takes`);

  await using context = openWorkspace({}, signal);
  const pins = new Map<string, string>();
  for (const { kernel = '' } of cells) if (!pins.has(kernel)) pins.set(kernel, await pin(kernel, project, context));
  const pinned = cells.map((cell) => ({ ...cell, kernel: pins.get(cell.kernel ?? '') }));
  const twin = pinned.find((cell, at) => pinned.findIndex((other) => cellKey(other) === cellKey(cell)) < at);
  if (twin) throw new UsageError(`two of the matrix's kernels are ${twin.kernel} today; keep one of them`);
  const shards = count === 1 ? [undefined] : Array.from({ length: count }, (_, index) => `${index + 1}/${count}`);
  const include = pinned.flatMap((cell) =>
    shards.map((shard) => ({ name: [cellName(cell), shard].filter(Boolean).join(', '), ...cell, shard })),
  );
  return { include };
}

/** `kernrig matrix`. It prints one line, which a step can make its output. */
export async function matrix(options: MatrixOptions, signal: AbortSignal): Promise<void> {
  process.stdout.write(`${JSON.stringify(await matrixJobs(options, signal))}\n`);
}
