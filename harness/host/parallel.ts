import pLimit, { type LimitFunction } from 'p-limit';

interface Budget {
  jobs: number;
  signal: AbortSignal;
}

/**
 * Runs `jobs` tasks at a time. After an error it starts no more tasks. Disposal waits for the running ones, so that no
 * machine is left behind.
 */
export class Scheduler implements AsyncDisposable {
  readonly #limit: LimitFunction;
  readonly #signal: AbortSignal;
  readonly #stop = new AbortController();
  readonly #waiting: { rank: number; start(): Promise<void> }[] = [];
  readonly #slots: Promise<void>[] = [];

  constructor({ jobs, signal }: Budget) {
    this.#limit = pLimit(jobs);
    this.#signal = AbortSignal.any([signal, this.#stop.signal]);
  }

  /** Queues a task. The lowest rank starts first, and tasks of equal rank start in the order of arrival. */
  run<Result>(task: () => Promise<Result>, rank = 0): Promise<Result> {
    return new Promise((resolve, reject) => {
      const start = async (): Promise<void> => {
        try {
          this.#signal.throwIfAborted();
          resolve(await task());
        } catch (error) {
          this.#stop.abort(error);
          reject(error);
        }
      };
      this.#waiting.splice(this.#waiting.findLastIndex((it) => it.rank <= rank) + 1, 0, { rank, start });
      this.#slots.push(this.#limit(() => this.#waiting.shift()?.start()));
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    await Promise.all(this.#slots);
  }
}

/** Maps items through a `Scheduler`. An interrupt takes precedence over the errors that it causes. */
export async function inParallel<Item, Result>(
  items: readonly Item[],
  budget: Budget,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  try {
    await using scheduler = new Scheduler(budget);
    return await Promise.all(items.map((item) => scheduler.run(() => work(item))));
  } finally {
    budget.signal.throwIfAborted();
  }
}
