import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import { defaultSource } from '../../build/kernel/kernel-provider.js';
import { type Cell, combine, varyingValues } from '../../spec/project/cell.js';
import { kernelOption, matrixCells } from '../../spec/project/matrix.js';
import { type Project, projectFileName } from '../../spec/project/project.js';
import { kernelChoice } from './environment.js';
import type { MachineOptions, MatrixOptions, WithAxes } from './options.js';

/** Returns the cells of the project's matrix. Every cell names its kernel, even if that is the default. */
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

/** Returns one set of options for each cell, with a single value on each axis. */
export function cellsOf<Options extends MachineOptions>(
  options: WithAxes<Options>,
  cells: Cell[] = combine(options),
): (Options & { cell?: Cell })[] {
  return cells.map((cell) => ({ ...options, ...cell, cell: varyingValues(cell, cells) }) as Options & { cell?: Cell });
}
