import * as z from 'zod';
import type { Budget } from '../yaml/budget.js';
import type { MapEntry, Node } from '../yaml/document.js';
import type { Position, Problems } from '../yaml/problems.js';
import { emptyMessage, forms, validateNode } from '../yaml/schema.js';
import { int64 } from '../yaml/values.js';

/** One row of a `for` table: the values of a test's variables. */
export type Variables = Record<string, string>;

export const maxTests = 10_000;
const tooMany = 'makes more rows than the limit of 10,000';

const name = z.string().regex(/^[A-Za-z_]\w*$/, 'cannot name a variable: use letters, digits and _');

/** A list whose items are created on demand, so that an oversized list can be refused before it is built. */
type Lazy<T> = { length: number; at(index: number): T | undefined };

const range = z
  .strictObject({ from: int64, to: int64 })
  .refine(({ from, to }) => from <= to, 'has a "from" above its "to"')
  .refine(({ from, to }) => to - from < maxTests, tooMany)
  .transform(({ from, to }) => ({ length: Number(to - from) + 1, at: (index: number) => `${from + BigInt(index)}` }));

/** Returns every combination of the values. The first variable changes slowest. */
function combinations(lists: Record<string, Lazy<string>>): Lazy<Variables> {
  const entries = Object.entries(lists);
  const length = entries.reduce((count, [, values]) => count * values.length, 1);
  function at(index: number): Variables {
    const row: Variables = {};
    let stride = length;
    for (const [key, values] of entries) {
      stride /= values.length;
      row[key] = values.at(Math.floor(index / stride) % values.length) as string;
    }
    return row;
  }
  return { length, at };
}

const values = forms<Lazy<string>>({
  array: z.array(z.string()).min(1),
  object: range,
  string: z.string().transform((text) => [text]),
});

const product = z
  .record(name, values)
  .refine((lists) => Object.keys(lists).length > 0, emptyMessage)
  .transform(combinations);

export const rowsSchema = forms<Lazy<Variables>>({
  array: z.array(z.record(name, z.string())).min(1),
  object: product,
}).refine((rows) => !(rows.length > maxTests), tooMany);

/** Reads a test's `for`, or rows of the same form under another key. */
export function readRows(node: Node, problems: Problems, budget: Budget, label = '"for"'): Variables[] | undefined {
  const lazy = validateNode(rowsSchema, node, label, problems);
  if (!lazy) return undefined;
  const rows = Array.from({ length: lazy.length }, (_, index) => {
    const row = lazy.at(index) as Variables;
    // Charge the row to the budget as if it were written out as a map.
    budget.spend(node.at);
    for (const key in row) budget.spend(node.at, key.length + (row[key] as string).length, 2);
    return row;
  });
  if (node.kind !== 'list') return rows;
  const names = [...new Set(rows.flatMap(Object.keys))];
  let whole = true;
  for (const [index, row] of rows.entries()) {
    const lacking = names.find((key) => !Object.hasOwn(row, key));
    if (lacking) problems.add(node.items[index]?.at ?? node.at, `this row has no "${lacking}", as the others do`);
    whole &&= !lacking;
  }
  return whole ? rows : undefined;
}

/** Replaces the row's variables in a text, and `$$` with `dollars`. */
export function fillIn(text: string, row: Variables, at: Position, budget: Budget, dollars = '$'): string {
  budget.spend(at, text.length);
  return text.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (whole, braced?: string, bare?: string) => {
    const key = braced ?? bare;
    const value = key === undefined ? dollars : Object.hasOwn(row, key) ? (row[key] as string) : whole;
    budget.spend(at, value.length);
    return value;
  });
}

export function substitute(node: Node, row: Variables, budget: Budget): Node {
  const replace = (text: string): string => fillIn(text, row, node.at, budget);
  if (node.kind === 'text') return { ...node, text: replace(node.text) };
  budget.spend(node.at);
  if (node.kind === 'list') return { ...node, items: node.items.map((item) => substitute(item, row, budget)) };
  if (node.kind === 'empty') return node;
  const entries = [...node.entries].map(([key, entry]): [string, MapEntry] => [
    key.includes('$') ? replace(key) : key,
    { ...entry, value: substitute(entry.value, row, budget) },
  ]);
  return { ...node, entries: new Map(entries) };
}
