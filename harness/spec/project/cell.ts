/** The dimensions of a test matrix. Each is also the name of a command-line option. */
export const axes = ['kernel', 'arch', 'toolchain', 'profile', 'cmdline'] as const;
export type Axis = (typeof axes)[number];

/** One combination in the matrix. The values are as the user wrote them. */
export type Cell = Partial<Record<Axis, string>>;

/** Returns every combination of the values. The first axis changes slowest. */
export function combine(values: Partial<Record<Axis, readonly string[]>>): Cell[] {
  return axes.reduce<Cell[]>(
    (cells, axis) =>
      values[axis]?.length
        ? cells.flatMap((cell) => [...new Set(values[axis])].map((value) => ({ ...cell, [axis]: value })))
        : cells,
    [{}],
  );
}

/** Returns the cell's values on the axes that vary among `all`, or undefined if no axis varies. */
export function varyingValues(cell: Cell, all: readonly Cell[]): Cell | undefined {
  const varying = axes.filter((axis) => all.some((other) => other[axis] !== cell[axis]));
  return varying.length > 0 ? Object.fromEntries(varying.map((axis) => [axis, cell[axis] ?? ''])) : undefined;
}

/** Formats a cell for display: `debian:6.12, clang-19`. */
export function cellName(cell: Cell = {}): string {
  const values = axes.flatMap((axis) => cell[axis]?.replace(/(#[0-9a-f]{12})[0-9a-f]{28}$/, '$1') || []);
  return values.join(', ') || 'default';
}

export function cellKey(cell: Cell = {}): string {
  return JSON.stringify(axes.map((axis) => cell[axis] ?? ''));
}

/** Whether two kernels may be versions of one moving name, such as `next`. Two series or branches are not. */
function sameMovingKernel(...kernels: string[]): boolean {
  const [one, other] = kernels.map((kernel) => kernel.replace(/^(next)-\d{8}$|^(debian):.*|#[^#]*$/, '$1$2'));
  return one === other && kernels.some((kernel) => /^debian$|^next|#[0-9a-f]{40}$/.test(kernel));
}

/** Pairs each cell with an equal one in `others`, or else with one that has another version of the same kernel. */
export function pairCells(cells: readonly Cell[], others: readonly Cell[]): (Cell | undefined)[] {
  const free = new Set(others);
  const take = (cell: Cell, alike: (kernel?: string) => boolean): Cell | undefined => {
    const found = [...free].find((it) => alike(it.kernel) && cellKey({ ...it, kernel: cell.kernel }) === cellKey(cell));
    if (found) free.delete(found);
    return found;
  };
  const same = cells.map((cell) => take(cell, (kernel) => kernel === cell.kernel));
  return cells.map((cell, at) => same[at] ?? take(cell, (kernel = '') => sameMovingKernel(kernel, cell.kernel ?? '')));
}
