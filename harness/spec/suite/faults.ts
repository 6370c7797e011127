import * as z from 'zod';
import { forms } from '../yaml/schema.js';
import { choice, integer } from '../yaml/values.js';

/**
 * Allocations are numbered in three series: slab objects close to a module's code, all slab objects below it, pages.
 */
const faultSeries = ['direct', 'nested', 'page'] as const;
export type FaultSeries = (typeof faultSeries)[number];

/** One allocation: the `nth` of its series, counted from 1. */
export interface FaultPoint {
  series: FaultSeries;
  nth: number;
}

/** A sweep fails at most this many allocations of one series. */
export const maxFaults = 2000;

/** The allocations to fail, each in a trial of its own: whole series, or a single allocation. */
export type Faults = readonly FaultSeries[] | FaultPoint;

const nth = integer(1, maxFaults).optional();

/** `faults: all`, `faults: direct`, `faults: [direct, page]` or `faults: { direct: 3 }`. `off` is an empty list. */
export const faultsSchema: z.ZodType<Faults> = forms<Faults>({
  string: choice(['all', 'off', ...faultSeries]).transform((word) =>
    faultSeries.filter((series) => word === 'all' || word === series),
  ),
  array: z.array(choice(faultSeries)).transform((some) => faultSeries.filter((series) => some.includes(series))),
  object: z
    .strictObject({ direct: nth, nested: nth, page: nth })
    .refine((point) => Object.keys(point).length === 1, 'names one allocation, such as { direct: 3 }')
    .transform((point) => Object.entries(point).map(([series, at]) => ({ series, nth: at }))[0] as FaultPoint),
});

export function failsAny(faults: Faults): boolean {
  return 'nth' in faults || faults.length > 0;
}

export function formatFault({ series, nth }: FaultPoint): string {
  return `faults: { ${series}: ${nth} }`;
}
