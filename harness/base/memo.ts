/** Caches results, rejected promises included. A key is a list whose parts are compared by identity. */
export class Memo<Value> {
  readonly #children = new Map<unknown, Memo<Value>>();
  #known?: { value: Value };

  of([first, ...rest]: readonly [unknown, ...unknown[]], compute: () => Value): Value {
    const next = this.#children.get(first) ?? new Memo<Value>();
    this.#children.set(first, next);
    if (rest.length > 0) return next.of(rest as [unknown], compute);
    next.#known ??= { value: compute() };
    return next.#known.value;
  }
}
