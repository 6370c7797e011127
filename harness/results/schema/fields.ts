import * as z from 'zod';
import { axes, type Cell } from '../../spec/project/cell.js';

// The building blocks of the schema of results.json. A later release may add keys and kinds to version 1, so reading a
// file keeps those that this release does not know. The inferred types leave them out, so that a typo fails to compile.

export const [text, number, flag] = [z.string(), z.number(), z.boolean()];
export const texts = z.array(text);

/** An object that keeps unknown keys. */
export const object = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> => z.looseObject(shape);
export const listOf = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodArray<z.ZodObject<Shape>> =>
  z.array(object(shape));

/** Accepts any string. `Known` lists the values that this release writes, so code must tolerate other values. */
export const openEnum = <Known extends string>(): z.ZodType<Known> => text.pipe(z.custom<Known>());

export const cell: z.ZodType<Cell> = object(Object.fromEntries(axes.map((axis) => [axis, text.optional()])));
export const status = z.enum(['pass', 'fail', 'skip', 'error']);
export const sourcePlace = { file: text.optional(), line: number.optional() };
/** A figure without the patches and with them. */
export const bothSides = object({ base: number, patched: number });
