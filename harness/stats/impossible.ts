import { isTicks, nanosecondsIn } from './units.js';

/** The values that a metric can have. Each bound replaces the built-in rule for its side. */
export interface Bounds {
  min?: number;
  max?: number;
}

/** The machine's uptime in nanoseconds, just before and just after the work that gave a sample. */
export interface Span {
  from: number;
  to: number;
}

/** Uptime is read in hundredths of a second. */
const uptimeStep = 1e7;

/** Says why a sample is impossible, if it is. A mere outlier is possible, and is kept. */
export function whyImpossible(value: number, unit: string, { min, max }: Bounds, span?: Span): string | undefined {
  if (!Number.isFinite(value)) return 'it is not a finite number';
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return 'it is beyond 2^53, as when an unsigned subtraction wraps';
  if (min !== undefined && value < min) return `it is below the valid minimum of ${min}`;
  if (max !== undefined && value > max) return `it is above the valid maximum of ${max}`;
  const length = nanosecondsIn(unit);
  if (min === undefined && value < 0 && (length !== undefined || isTicks(unit)))
    return 'it is a negative time; if the metric is a difference, give it a "min" under "valid"';
  // A zero start stamp gives a time at least as long as the uptime. The work itself must have been shorter than that.
  if (max === undefined && length && span && value * length >= Math.max(span.from, span.to - span.from + uptimeStep))
    return 'it reaches back to the boot or beyond, as when a start stamp is zero; if it is a sum, give it a "max" under "valid"';
  return undefined;
}
