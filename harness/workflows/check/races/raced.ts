import type { ProbeResult } from '../prober.js';
import type { TracedCall } from './pairs.js';

/** What the search of a module's pairs found. */
export interface Raced {
  /** A string says why there was no search. Undefined if the module has no call to race. */
  result?: ProbeResult | string;
  calls: TracedCall[];
}
