export interface Task extends Disposable {
  /** `total` may be a guess. It is used to estimate the time left. */
  advance(done: number, total?: number): void;
}

/** Reports what long-running work is doing. */
export interface Progress {
  note(text: string): void;
  /** `unit` names what `advance` counts, if it is given no total. */
  task(label: string, unit?: string): Task;
}

export function formatDuration(ms: number): string {
  if (ms < 9_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

function status(elapsed: number, done: number, total: number | undefined, unit: string): string {
  if (total === undefined || done < total / 50) return `${formatDuration(elapsed)}${done ? `, ${done} ${unit}` : ''}`;
  const share = Math.min(done / total, 0.99);
  return `${Math.floor(share * 100)}%, about ${formatDuration((elapsed * (1 - share)) / share)} left`;
}

/**
 * Redraws one line on a terminal, and elsewhere prints a line every 20 s. `sanitise` escapes notes, which may quote a
 * compiler.
 */
export function streamProgress(stream: NodeJS.WriteStream, sanitise = (text: string): string => text): Progress {
  const clear = stream.isTTY ? '\r\x1b[K' : '';
  const note = (text: string): void => void stream.write(`${clear}kernrig: ${sanitise(text)}\n`);
  return {
    note,
    task(label: string, unit = 'files'): Task {
      const started = performance.now();
      let [done, total]: [number, number | undefined] = [0, undefined];
      note(label);
      const draw = (): void => {
        const text = `  ${status(performance.now() - started, done, total, unit)}`;
        stream.write(stream.isTTY ? `${clear}${text}` : `${text}\n`);
      };
      const timer = setInterval(draw, stream.isTTY ? 1000 : 20_000).unref();
      return {
        advance(...counts: [number, number?]): void {
          [done, total] = counts;
        },
        [Symbol.dispose](): void {
          clearInterval(timer);
          if (clear) stream.write(clear);
        },
      };
    },
  };
}
