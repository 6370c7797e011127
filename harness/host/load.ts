import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism, loadavg } from 'node:os';

/** The largest factor by which a timeout is extended on a slow host. */
export const maxSlowdown = 10;

/** Estimates how much the host's load slows a guest down. A load of up to two per core gives 1. */
export function hostSlowdown(): number {
  return Math.min(Math.max((loadavg()[0] ?? 0) / availableParallelism() / 2, 1), maxSlowdown);
}

/** Sums the run time and the run-queue wait of a process's threads. */
export function cpuTimes(pid: number | undefined): { ranMs: number; waitedMs: number } {
  const times = { ranMs: 0, waitedMs: 0 };
  try {
    for (const thread of readdirSync(`/proc/${pid}/task`)) {
      const [ran = 0, waited = 0] = readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8')
        .split(' ')
        .map(Number);
      times.ranMs += ran / 1e6;
      times.waitedMs += waited / 1e6;
    }
  } catch {
    // The process has ended, or the kernel has no schedstat.
  }
  return times;
}

/** If a process mostly waited for a CPU during `overMs`, returns the share of its runnable time in which it ran. */
export function starvedShare({ ranMs, waitedMs }: ReturnType<typeof cpuTimes>, overMs: number): number | undefined {
  return waitedMs > overMs / 2 && waitedMs > 4 * ranMs ? ranMs / (ranMs + waitedMs) : undefined;
}
