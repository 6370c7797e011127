import * as z from 'zod';
import { architectureNamed } from '../../base/architecture.js';
import { displayPath } from '../../base/display-path.js';
import { InvalidValue } from '../../base/errors.js';
import { emptyMessage, oneOrMore, scalar } from '../yaml/schema.js';
import { integer, resolveFrom } from '../yaml/values.js';
import { type Axis, axes, type Cell, cellKey, combine } from './cell.js';
import { parseKernelSource } from './kernel-source.js';
import { profileName } from './profile.js';

/** `matrix:` of kernrig.yaml. Values are spelled as on the command line, with paths relative to the working folder. */
export type Matrix = Partial<Record<Axis, string[]>> & { exclude: Cell[]; include: Cell[]; shards: number };

/** GitHub's limit on the jobs of one matrix. */
export const maxJobs = 256;

const fromHere = (path: string): string => displayPath(path).replace(/^(?![./])/, './');

/** Rewrites a kernel source that is relative to `folder` as a value for `--kernel` in the working folder. */
export function kernelOption(text: string, folder: string): string {
  const source = parseKernelSource(text, folder);
  if (source.type === 'path') return `${fromHere(source.path)}${source.commit ? `#${source.commit}` : ''}`;
  if (source.type === 'prebuilt' && source.file) return `prebuilt:${fromHere(source.file)}`;
  return source.type === 'git' && !source.url.includes(':') ? `git+${fromHere(source.url)}#${source.ref}` : text;
}

function toolchainOption(name: string, folder: string): string {
  if (name === '') throw new InvalidValue(emptyMessage);
  if (name.includes(', ')) throw new InvalidValue(`is one name; for several, write [${name}]`);
  return /^~|^[^:]*\//.test(name) && !name.startsWith('/') ? fromHere(resolveFrom(folder, name)) : name;
}

const fits = (cell: Cell, pattern: Cell): boolean =>
  axes.every((axis) => pattern[axis] === undefined || pattern[axis] === cell[axis]);

export function matrixSchema(folder: string, profiles: string[]): z.ZodType<Matrix> {
  const values: Record<Axis, z.ZodType<string>> = {
    kernel: scalar((text) => kernelOption(text, folder)),
    arch: scalar((name) => architectureNamed(name).name),
    toolchain: scalar((name) => toolchainOption(name.trim(), folder)),
    profile: profileName(profiles),
    cmdline: z.string().transform((text) => text.trim().replace(/\s*\n\s*/g, ' ')),
  };
  const onEachAxis = <T>(wrap: (value: z.ZodType<string>) => z.ZodType<T>) =>
    Object.fromEntries(axes.map((axis) => [axis, wrap(values[axis]).optional()])) as Record<
      Axis,
      z.ZodOptional<z.ZodType<T>>
    >;
  const cells = oneOrMore(
    z.strictObject(onEachAxis((value) => value)).refine((cell) => Object.keys(cell).length > 0, 'has an empty entry'),
  ).default([]);
  return z
    .strictObject({
      ...onEachAxis((value) => oneOrMore(value).refine((list) => list.length > 0, 'is empty; list something')),
      exclude: cells,
      include: cells,
      shards: integer(1, maxJobs).default(1),
    })
    .superRefine((matrix, context) => {
      const refuse = (message: string, ...path: (string | number)[]): void =>
        context.addIssue({ code: 'custom', message, path });
      const tooMany = `makes more than ${maxJobs} jobs, which is all that a workflow takes`;
      if (axes.reduce((count, axis) => count * (matrix[axis]?.length ?? 1), 1) > maxJobs ** 2) return refuse(tooMany);
      // A misspelt exclusion would silently keep the cell that it was meant to remove.
      for (const [index, pattern] of matrix.exclude.entries())
        if (!combine(matrix).some((cell) => fits(cell, pattern)))
          refuse('has an entry that fits no cell', 'exclude', index);
      const { length } = matrixCells(matrix);
      if (length === 0) refuse('leaves no cell', 'exclude');
      if (length * matrix.shards > maxJobs) refuse(tooMany);
    });
}

/** Lists every combination that is not excluded, then the included cells. Command-line values replace their axis. */
export function matrixCells(
  matrix: Matrix,
  replaced: Partial<Record<Axis, string[]>> = {},
  defaults: Cell = {},
): Cell[] {
  const replace = (values: Partial<Record<Axis, string | string[]>>): Cell[] =>
    combine(Object.fromEntries(axes.map((axis) => [axis, replaced[axis] ?? [values[axis] ?? []].flat()])));
  const onlyIncluded = matrix.include.length > 0 && axes.every((axis) => !matrix[axis]);
  const combined = (onlyIncluded ? [] : replace(matrix)).filter((cell) => !matrix.exclude.some((it) => fits(cell, it)));
  const cells = [...combined, ...matrix.include.flatMap(replace)].map((cell) => ({ ...defaults, ...cell }));
  return [...new Map(cells.map((cell) => [cellKey(cell), cell])).values()];
}
