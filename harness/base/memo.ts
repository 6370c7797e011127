/** Does each piece of work once, failed or not. A key has several parts, each compared by identity. */
export class Memo<Value> {
  readonly #deeper = new Map<unknown, Memo<Value>>();
  #known?: { value: Value };

  of([first, ...rest]: readonly [unknown, ...unknown[]], work: () => Value): Value {
    const next = this.#deeper.get(first) ?? new Memo<Value>();
    this.#deeper.set(first, next);
    if (rest.length > 0) return next.of(rest as [unknown], work);
    next.#known ??= { value: work() };
    return next.#known.value;
  }
}
