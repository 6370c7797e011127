import { tail } from '../../base/excerpt.js';
import type { StepContext } from './action.js';
import type { Activity } from './session.js';

const names = ['stdout', 'stderr'] as const;

/** How much a step that runs many commands holds on to in case it fails. The oldest output is shortened first. */
const mostHeld = 64 * 2 ** 20;

/** What a command prints. The test's log gets all of it, unless its step passes. */
export class CommandOutput {
  readonly #chunks: [Buffer[], Buffer[]] = [[], []];
  /** The sizes of the two streams, which are more than was sent if the agent cut them. */
  readonly #sizes: [number, number] = [0, 0];
  #logged = false;

  /** `keptOnPass` is how many bytes of each stream the log gets from a step that passes. */
  constructor(
    private readonly context: StepContext,
    private readonly keptOnPass: number,
  ) {}

  add(stream: 0 | 1, bytes: Buffer): void {
    this.#chunks[stream].push(bytes);
    this.#sizes[stream] += bytes.length;
  }

  /** What it has printed so far on stdout or stderr. */
  printed(stream: 0 | 1): Buffer {
    return Buffer.concat(this.#chunks[stream]);
  }

  /** The last of both streams, for a message. */
  tails(): string[] {
    return [...tail('stdout', this.printed(0)), ...tail('stderr', this.printed(1))];
  }

  /** Gives it its place in the log. The text is made late, so that it has what a command prints until it is killed. */
  log(): void {
    if (this.#logged) return;
    this.#logged = true;
    const { journal, agent } = this.context.session;
    const text = (): string => this.#text();
    journal.push({
      index: agent.log.lines.length,
      get text(): string {
        return text();
      },
    });
  }

  /** Logs the output of a command that has ended. With `stayWhole`, it is not shortened even if the step passes. */
  end(sizes: bigint[], stayWhole: boolean): void {
    const { activity } = this.context;
    for (const stream of [0, 1] as const) this.#sizes[stream] = Number(sizes[stream] ?? 0);
    if (this.size === 0) return;
    this.log();
    if (stayWhole || !activity) return;
    activity.held ??= { outputs: [], size: 0 };
    const step = activity.held;
    while (step.size > mostHeld) {
      const oldest = step.outputs.shift() as CommandOutput;
      step.size -= oldest.size;
      oldest.shorten();
    }
    step.outputs.push(this);
    step.size += this.size;
  }

  shorten(): void {
    if (this.size <= this.keptOnPass) return;
    for (const stream of [0, 1] as const)
      this.#chunks[stream] = [Buffer.concat(this.#chunks[stream], Math.min(this.#sizes[stream], this.keptOnPass))];
  }

  get size(): number {
    return this.#sizes[0] + this.#sizes[1];
  }

  #text(): string {
    const parts = ([0, 1] as const).flatMap((stream) => {
      const [bytes, size] = [this.printed(stream), this.#sizes[stream]];
      if (size === 0) return [];
      return [
        `${names[stream]}:`,
        `${bytes}`.trimEnd(),
        ...(size > bytes.length ? [`[cut: ${size} bytes in all]`] : []),
      ];
    });
    return (parts.join('\n') || 'it printed nothing').replace(/^/gm, '  ');
  }
}

/** Shortens what the commands of a step that has passed put in the log. */
export function shortenOutputs(activity: Activity): void {
  for (const output of activity.held?.outputs ?? []) output.shorten();
}
