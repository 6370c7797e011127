import { UsageError } from '../../base/errors.js';
import { formatPosition, type Position } from './problems.js';

const maxValues = 1_000_000;
const maxText = 64 * 2 ** 20;

/** Limits the size to which a file expands, so that a small file cannot exhaust time or memory. */
export class Budget {
  #values = 0;
  #text = 0;

  spend(at: Position, characters = 0, values = 1): void {
    this.#text += characters;
    this.#values += values;
    if (this.#values <= maxValues && this.#text <= maxText) return;
    const limit = this.#text > maxText ? '64 MiB of text' : '1,000,000 values';
    throw new UsageError(
      `${formatPosition(at, true)}: with its aliases, the rows of "for" and "sweep" and the keys that each test inherits, this file expands past the limit of ${limit}`,
    );
  }
}
