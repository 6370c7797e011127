import type { Progress } from '../host/progress.js';
import type { Cache } from './cache/cache.js';

export interface BuildContext {
  cache: Cache;
  progress: Progress;
  signal: AbortSignal;
  /** The CPU budget: make's jobs while building, and machines while testing. */
  jobs: number;
  /** Set by `--unconfined`: tools on the host run without the sandbox. */
  unconfined?: boolean;
  /** Is awaited before a kernel is compiled from nothing. */
  beforeFirstBuild?(): Promise<void>;
}
