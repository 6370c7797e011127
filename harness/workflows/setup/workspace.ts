import { availableParallelism, totalmem } from 'node:os';
import { inert } from '../../base/printable.js';
import { Cache } from '../../build/cache/cache.js';
import { cacheFolder } from '../../build/cache/location.js';
import { cacheCap, pruneCache } from '../../build/cache/upkeep.js';
import type { BuildContext } from '../../build/context.js';
import type { KernelOptions } from '../../cli/options.js';
import { streamProgress } from '../../host/progress.js';

/** A machine or a compiler may take about this much memory. */
const bytesPerJob = 2 ** 30;

/** The cache, progress on stderr and the CPU budget. When it ends, a cache that grew is brought under its cap. */
export function openWorkspace(
  options: Pick<KernelOptions, 'jobs'>,
  signal: AbortSignal,
): BuildContext & AsyncDisposable {
  const progress = streamProgress(process.stderr, inert);
  const { folder, askedFor } = cacheFolder();
  if (askedFor) progress.note(`Kbuild cannot work under "${askedFor}", so the cache is in ${folder}`);
  const cache = new Cache(folder, progress, signal);
  const jobs = options.jobs ?? Math.max(1, Math.min(availableParallelism(), Math.floor(totalmem() / bytesPerJob)));
  return {
    cache,
    progress,
    signal,
    jobs,
    async [Symbol.asyncDispose](): Promise<void> {
      // What this run used is still locked, and so is spared.
      using _used = cache;
      const maxBytes = cacheCap(folder);
      if (maxBytes !== undefined && cache.grew && !signal.aborted) await pruneCache(folder, { maxBytes });
    },
  };
}
