import type * as z from 'zod';
import type { findingSchema } from './schema/failure.js';

/** A kernel report, with its stack resolved to source lines. */
export type Finding = z.infer<typeof findingSchema>;
export type Frame = Finding['stack'][number];
