import pLimit, { type LimitFunction } from 'p-limit';
import type { BuildContext } from '../../build/context.js';
import type { FinishedTest, Tester } from '../../run/engine/tester.js';
import type { SelectedTest } from '../../run/plan/job.js';

/** Runs `jobs` tests at a time. After an error it starts no more, and its end waits for those under way. */
export class Pool implements AsyncDisposable {
  /** The modules in the order of the report. An earlier one's tests go first, so that results come steadily. */
  order: string[] = [];
  readonly #limit: LimitFunction;
  readonly #waiting: { rank: number; start(): Promise<unknown> }[] = [];
  readonly #turns: Promise<unknown>[] = [];
  readonly #stop = new AbortController();

  constructor(
    private readonly tester: Tester,
    private readonly context: BuildContext,
  ) {
    this.#limit = pLimit(context.jobs);
  }

  /** A test of no module goes before all others. */
  run(selected: SelectedTest, module?: string): Promise<FinishedTest> {
    return new Promise((resolve, reject) => {
      const start = (): Promise<void> => this.#start(selected).then(resolve, reject);
      this.#waiting.push({ rank: this.order.indexOf(module ?? ''), start });
      this.#waiting.sort((a, b) => a.rank - b.rank);
      this.#turns.push(this.#limit(() => this.#waiting.shift()?.start()));
    });
  }

  async #start(selected: SelectedTest): Promise<FinishedTest> {
    try {
      for (const { signal } of [this.context, this.#stop]) signal.throwIfAborted();
      return await this.tester.run(selected);
    } catch (error) {
      this.#stop.abort(error);
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    await Promise.all(this.#turns);
  }
}
