/** What a run may have several of. Each is also the name of its option. */
export const axes = ['kernel', 'arch', 'toolchain', 'profile', 'cmdline'] as const;
export type Axis = (typeof axes)[number];

/** One value on each of some axes, as the user wrote it. */
export type Cell = Partial<Record<Axis, string>>;

/** Every combination of some values, the first axis changing slowest. */
export function combine(values: Partial<Record<Axis, readonly string[]>>): Cell[] {
  return axes.reduce<Cell[]>(
    (cells, axis) =>
      values[axis]?.length
        ? cells.flatMap((cell) => [...new Set(values[axis])].map((value) => ({ ...cell, [axis]: value })))
        : cells,
    [{}],
  );
}

/** What tells a cell from the others, or nothing if it is the only one. */
export function distinguish(cell: Cell, all: readonly Cell[]): Cell | undefined {
  const varying = axes.filter((axis) => all.some((other) => other[axis] !== cell[axis]));
  return varying.length > 0 ? Object.fromEntries(varying.map((axis) => [axis, cell[axis] ?? ''])) : undefined;
}

/** A cell for people: `debian:6.12, clang-19`. */
export function cellName(cell: Cell = {}): string {
  const values = axes.flatMap((axis) => cell[axis]?.replace(/(#[0-9a-f]{12})[0-9a-f]{28}$/, '$1') || []);
  return values.join(', ') || 'default';
}

/** Equal for cells that ask for the same. */
export function cellKey(cell: Cell = {}): string {
  return JSON.stringify(axes.map((axis) => cell[axis] ?? ''));
}

/** Whether two kernels may be states of one moving name. Two series or two branches are not. */
function ofOneLine(...kernels: string[]): boolean {
  const [one, other] = kernels.map((kernel) => kernel.replace(/^(next)-\d{8}$|^(debian):.*|#[^#]*$/, '$1$2'));
  return one === other && kernels.some((kernel) => /^debian$|^next|#[0-9a-f]{40}$/.test(kernel));
}

/** For each of some cells, its like among others: the same, or else the same but for the state of a moving kernel. */
export function pairCells(cells: readonly Cell[], others: readonly Cell[]): (Cell | undefined)[] {
  const free = new Set(others);
  const take = (cell: Cell, alike: (kernel?: string) => boolean): Cell | undefined => {
    const found = [...free].find((it) => alike(it.kernel) && cellKey({ ...it, kernel: cell.kernel }) === cellKey(cell));
    if (found) free.delete(found);
    return found;
  };
  const same = cells.map((cell) => take(cell, (kernel) => kernel === cell.kernel));
  return cells.map((cell, at) => same[at] ?? take(cell, (kernel = '') => ofOneLine(kernel, cell.kernel ?? '')));
}
