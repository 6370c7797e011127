import { availableParallelism, loadavg } from 'node:os';

/** The most that a limit is ever stretched for a slow host. */
export const mostStretch = 10;

/** How many times longer than usual a guest takes on this host just now: 1, up to a load of two a core. */
export function hostStretch(): number {
  return Math.min(Math.max((loadavg()[0] ?? 0) / availableParallelism() / 2, 1), mostStretch);
}
