import { createHash } from 'node:crypto';

/** A stream of choices that a seed determines. */
export class Random {
  #bytes = Buffer.of();
  #at = 0;
  #blocks = 0;

  constructor(private readonly seed: number) {}

  /** A whole number from 0 to `bound` - 1. */
  below(bound: number): number {
    if (this.#at === this.#bytes.length) {
      this.#bytes = createHash('shake128', { outputLength: 4096 })
        .update(`${this.seed}:${this.#blocks++}`)
        .digest();
      this.#at = 0;
    }
    this.#at += 4;
    return Math.floor((this.#bytes.readUInt32LE(this.#at - 4) / 2 ** 32) * bound);
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  /** One of some items, of which there has to be at least one. */
  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }
}
