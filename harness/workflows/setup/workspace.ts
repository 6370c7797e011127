import { availableParallelism, totalmem } from 'node:os';
import { printableInCi } from '../../base/printable.js';
import { Cache } from '../../build/cache/cache.js';
import { cacheFolder } from '../../build/cache/location.js';
import { cacheCap, pruneCache } from '../../build/cache/prune.js';
import type { BuildContext } from '../../build/context.js';
import { streamProgress } from '../../host/progress.js';
import type { KernelOptions } from './options.js';

/** A machine or a compiler may take about this much memory. */
const bytesPerJob = 2 ** 30;

/** Opens the cache, and sets up progress on stderr and the number of jobs. Disposal prunes the cache to its cap. */
export function openWorkspace(
  options: Pick<KernelOptions, 'jobs' | 'unconfined'>,
  signal: AbortSignal,
): BuildContext & AsyncDisposable {
  const progress = streamProgress(process.stderr, printableInCi);
  const { folder, askedFor } = cacheFolder();
  if (askedFor) progress.note(`Kbuild cannot work under "${askedFor}", so the cache is in ${folder}`);
  const cache = new Cache(folder, progress, signal);
  const jobs = options.jobs ?? Math.max(1, Math.min(availableParallelism(), Math.floor(totalmem() / bytesPerJob)));
  return {
    cache,
    progress,
    signal,
    jobs,
    unconfined: options.unconfined,
    async [Symbol.asyncDispose](): Promise<void> {
      // Release the cache only after pruning, so that its locks protect the entries that this run used.
      using _used = cache;
      const maxBytes = cacheCap(folder);
      if (maxBytes !== undefined && cache.grew && !signal.aborted) await pruneCache(folder, { maxBytes });
    },
  };
}
