/** Returns the first `max` items. If there are more, `rest` turns their number into one last item. */
export function abridged<Item>(items: readonly Item[], max: number, rest: (count: number) => Item): Item[] {
  return items.length > max ? [...items.slice(0, max), rest(items.length - max)] : [...items];
}
