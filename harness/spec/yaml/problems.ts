import { distance } from 'fastest-levenshtein';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';

export interface Position {
  file: string;
  line: number;
  column: number;
}

export function formatPosition(at: Position, withColumn = false): string {
  return `${displayPath(at.file)}:${at.line}${withColumn ? `:${at.column}` : ''}`;
}

/** Returns the end of a message about a wrong name. It suggests the nearest known name, or else lists them all. */
export function suggest(wrong: string, known: readonly string[]): string {
  const gap = (name: string): number => distance(wrong.toLowerCase(), name.toLowerCase());
  const [nearest] = known.toSorted((a, b) => gap(a) - gap(b));
  if (nearest === undefined) return '';
  if (gap(nearest) <= Math.max(2, wrong.length / 4) && gap(nearest) < wrong.length)
    return `; did you mean "${nearest}"?`;
  if (known.length === 1) return `; there is only "${nearest}"`;
  return known.length <= 20 ? `; use one of ${known.join(', ')}` : '';
}

const maxShown = 200;

/** Collects mistakes, so that all are reported at once. */
export class Problems {
  readonly #found = new Map<string, Position>();

  add(at: Position, message: string): undefined {
    if (this.#found.size < maxShown) this.#found.set(`${formatPosition(at, true)}: ${message}`, at);
  }

  check(): void {
    if (this.#found.size === 0) return;
    const sorted = [...this.#found].sort(
      ([, a], [, b]) => a.file.localeCompare(b.file) || a.line - b.line || a.column - b.column,
    );
    const more = this.#found.size === maxShown ? [`only the first ${maxShown} mistakes are shown`] : [];
    throw new UsageError([...sorted.map(([text]) => text), ...more].join('\n'));
  }
}
