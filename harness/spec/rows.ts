import * as z from 'zod';
import type { Budget, Entry, Node } from './document.js';
import type { Problems } from './problems.js';
import { forms, validate } from './schema.js';
import { int64 } from './values.js';

/** The values of one test's variables. */
export type Row = Record<string, string>;

export const mostTests = 10_000;
const tooMany = 'makes more tests than the limit of 10,000';

const name = z.string().regex(/^[A-Za-z_]\w*$/, 'cannot name a variable: use letters, digits and _');

const range = z
  .strictObject({ from: int64, to: int64 })
  .refine(({ from, to }) => from <= to, 'has a "from" above its "to"')
  .refine(({ from, to }) => to - from < mostTests, tooMany)
  .transform(({ from, to }) => Array.from({ length: Number(to - from) + 1 }, (_, index) => `${from + BigInt(index)}`));

const product = z
  .record(
    name,
    forms({ array: z.array(z.string()).min(1), object: range, string: z.string().transform((text) => [text]) }),
  )
  .refine((lists) => Object.keys(lists).length > 0, 'is empty; give it something, or remove it')
  .refine((lists) => Object.values(lists).reduce((count, values) => count * values.length, 1) <= mostTests, tooMany)
  .transform((lists) =>
    Object.entries(lists).reduce<Row[]>(
      (rows, [key, values]) => rows.flatMap((row) => values.map((value) => ({ ...row, [key]: value }))),
      [{}],
    ),
  );

export const rowsSchema = forms({ array: z.array(z.record(name, z.string())).min(1), object: product });

/** Reads a test's `for`, or rows of the same form under another key. */
export function readRows(node: Node, problems: Problems, label = '"for"'): Row[] | undefined {
  const rows = validate(rowsSchema, node, label, problems);
  if (!rows || node.kind !== 'list') return rows;
  const names = [...new Set(rows.flatMap(Object.keys))];
  let whole = true;
  for (const [index, row] of rows.entries()) {
    const lacking = names.find((key) => !Object.hasOwn(row, key));
    if (lacking) problems.add(node.items[index]?.at ?? node.at, `this row has no "${lacking}", as the others do`);
    whole &&= !lacking;
  }
  return whole ? rows : undefined;
}

/** A copy of a node with the row's variables replaced, in keys too, and `$$` made `$`. */
export function substitute(node: Node, row: Row, budget: Budget): Node {
  const replace = (text: string): string => {
    budget.spend(node.at, text.length);
    return text.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (whole, braced?: string, bare?: string) => {
      const key = braced ?? bare;
      const value = key === undefined ? '$' : Object.hasOwn(row, key) ? (row[key] as string) : whole;
      budget.spend(node.at, value.length);
      return value;
    });
  };
  if (node.kind === 'text') return { ...node, text: replace(node.text) };
  budget.spend(node.at);
  if (node.kind === 'list') return { ...node, items: node.items.map((item) => substitute(item, row, budget)) };
  if (node.kind === 'empty') return node;
  const entries = [...node.entries].map(([key, entry]): [string, Entry] => [
    key.includes('$') ? replace(key) : key,
    { ...entry, value: substitute(entry.value, row, budget) },
  ]);
  return { ...node, entries: new Map(entries) };
}
