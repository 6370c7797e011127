import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism, loadavg } from 'node:os';

/** The most that a limit is ever stretched for a slow host. */
export const mostStretch = 10;

/** How many times longer than usual a guest takes on this host just now: 1, up to a load of two a core. */
export function hostStretch(): number {
  return Math.min(Math.max((loadavg()[0] ?? 0) / availableParallelism() / 2, 1), mostStretch);
}

/** How long a process's threads have run, and how long they have waited for a CPU. Zeros if the host does not say. */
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
    // It has ended, or the kernel keeps no such count.
  }
  return times;
}

/** If a process spent most of some time in the queue for a CPU, the share that it got of what it wanted. */
export function starvedShare({ ranMs, waitedMs }: ReturnType<typeof cpuTimes>, overMs: number): number | undefined {
  return waitedMs > overMs / 2 && waitedMs > 4 * ranMs ? ranMs / (ranMs + waitedMs) : undefined;
}
