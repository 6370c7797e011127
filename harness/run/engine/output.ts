import { tail } from '../../base/excerpt.js';
import type { StepContext } from './action.js';
import type { Activity } from './session.js';

const names = ['stdout', 'stderr'] as const;

/** The most output that a step keeps in case it fails. Past this limit, the oldest output is shortened first. */
const mostHeld = 64 * 2 ** 20;

/** The output of one command. The test's log gets all of it, unless the step passes. */
export class CommandOutput {
  readonly #chunks: [Buffer[], Buffer[]] = [[], []];
  /** The sizes of stdout and stderr. They exceed what was received if the agent cut the output. */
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

  /** What the command has printed so far on stdout (0) or stderr (1). */
  printed(stream: 0 | 1): Buffer {
    return Buffer.concat(this.#chunks[stream]);
  }

  /** The end of both streams, for a message. */
  tails(): string[] {
    return [...tail('stdout', this.printed(0)), ...tail('stderr', this.printed(1))];
  }

  /** Adds the output to the log. The text is rendered late, so that it has everything that a killed command printed. */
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

/** Shortens the logged output of a step that has passed. */
export function shortenOutputs(activity: Activity): void {
  for (const output of activity.held?.outputs ?? []) output.shorten();
}
