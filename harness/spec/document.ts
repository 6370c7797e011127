import { type Alias, isAlias, isMap, isScalar, isSeq, LineCounter, Parser, parseDocument, type YAMLMap } from 'yaml';
import { UsageError } from '../errors.js';
import { formatPosition, type Position, type Problems } from './problems.js';

/** YAML with aliases expanded, every scalar as it was typed, and the place of everything. */
export type Node = { at: Position } & (
  | { kind: 'empty' }
  | { kind: 'text'; text: string }
  | { kind: 'list'; items: Node[] }
  | { kind: 'map'; entries: Map<string, Entry> }
);

export interface Entry {
  keyAt: Position;
  value: Node;
}

const deepest = 32;
const mostValues = 1_000_000;
const mostText = 64 * 2 ** 20;

/** Counts what aliases and `for` expand to, and refuses a file that would not end. */
export class Budget {
  #values = 0;
  #text = 0;

  spend(at: Position, characters = 0): void {
    this.#text += characters;
    if (++this.#values <= mostValues && this.#text <= mostText) return;
    const limit = this.#text > mostText ? '64 MiB of text' : '1,000,000 values';
    throw new UsageError(`${formatPosition(at, true)}: aliases and "for" expand this file past the limit of ${limit}`);
  }
}

const tooDeep = (at: Position): UsageError =>
  new UsageError(`${formatPosition(at, true)}: nested deeper than the limit of ${deepest} levels`);

const advice: Record<string, string> = {
  BLOCK_AS_IMPLICIT_KEY: 'quote a value that holds ": "',
  TAG_RESOLVE_FAILED: 'quote a value that starts with "!"',
  BAD_DQ_ESCAPE: 'put a pattern in single quotes',
};

/** What pasting brings along. The parser trips over these only later, and blames something else. */
const pasted: [RegExp, string][] = [
  [/^```/gm, "remove this line, which is Markdown's"],
  [/\t(?<=^ {0,200}.)/gm, 'a tab; indent with spaces'],
  [/[^\S \t\n](?<=^[ -]{0,200}(?:\w{1,40}:)?.)/gm, 'this only looks like a space; type a plain one'],
  [/\uff1a(?<=^[ -]{0,200}\w{1,40}.)/gm, 'a full-width colon; type ": "'],
];

/** The composer recurses, so depth is checked on the parser's stack before it runs. */
function checkDepth(text: string, place: (offset: number) => Position): void {
  type Token = { offset: number; value?: Token; key?: Token | null; items?: Token[] };
  const open = [...new Parser().parse(text)].map((token): [Token, number] => [token as Token, 0]);
  for (let next = open.pop(); next; next = open.pop()) {
    const [token, depth] = next;
    if (depth > deepest) throw tooDeep(place(token.offset));
    for (const child of [token.key, token.value]) if (child) open.push([child, depth]);
    for (const item of token.items ?? []) open.push([{ ...item, offset: token.offset }, depth + 1]);
  }
}

/** Parses one YAML document. Returns nothing if its syntax is wrong. */
export function parseYaml(text: string, file: string, problems: Problems, budget = new Budget()): Node | undefined {
  const lineCounter = new LineCounter();
  lineCounter.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lineCounter.addNewLine(index + 1);
  const place = (offset: number): Position => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line, column: col };
  };
  checkDepth(text, place);
  const document = parseDocument(text, { schema: 'failsafe', prettyErrors: false, uniqueKeys: false });
  const mistakes = [...document.errors, ...document.warnings];
  if (mistakes.length > 0) {
    for (const [sign, cause] of pasted) for (const { index } of text.matchAll(sign)) problems.add(place(index), cause);
  }
  for (const { code, message, pos } of mistakes) {
    const said = code === 'MULTIPLE_DOCS' ? 'a file holds one YAML document; split it at "---"' : message;
    problems.add(place(pos[0]), advice[code] ? `${said}; ${advice[code]}` : said);
  }
  if (mistakes.length > 0) return undefined;

  const anchors = new Map<string, unknown>();
  const targets = new Map<Alias, unknown>();
  const seen = new Set<unknown>();

  function convertMap(map: YAMLMap, at: Position, depth: number): Node {
    const entries = new Map<string, Entry>();
    const inherited: [string, Entry][] = [];
    for (const pair of map.items) {
      const key = convert(pair.key, at, depth + 1);
      const value = convert(pair.value, key.at, depth + 1);
      if (key.kind !== 'text') problems.add(key.at, 'a key must be plain text');
      else if (key.text === '<<') {
        for (const parent of value.kind === 'list' ? value.items : [value]) {
          if (parent.kind === 'map') inherited.push(...parent.entries);
          else problems.add(parent.at, '"<<" merges maps only');
        }
      } else if (entries.has(key.text)) problems.add(key.at, `"${key.text}" is given twice; keep one`);
      else if (key.text === '__proto__') problems.add(key.at, '"__proto__" cannot be a key');
      else entries.set(key.text, { keyAt: key.at, value });
    }
    for (const [key, entry] of inherited) if (!entries.has(key)) entries.set(key, entry);
    return { kind: 'map', entries, at };
  }

  function convert(node: unknown, near: Position, depth: number): Node {
    if (!isAlias(node) && !isScalar(node) && !isSeq(node) && !isMap(node)) return { kind: 'empty', at: near };
    const at = node.range ? place(node.range[0]) : near;
    if (depth > deepest) throw tooDeep(at);
    budget.spend(at, isScalar(node) ? node.source?.length : 0);
    if (isAlias(node)) {
      if (!targets.has(node)) targets.set(node, anchors.get(node.source));
      if (!targets.get(node))
        problems.add(at, `no anchor "&${node.source}" stands before this; quote a value that starts with "*"`);
      return convert(targets.get(node), at, depth);
    }
    if (node.anchor && !seen.has(node)) anchors.set(node.anchor, node);
    if (node.anchor) seen.add(node);
    // YAML reads "! grep x" as a tag and "grep x", which would turn a shell's negation into its opposite.
    if (node.tag === '!') problems.add(at, 'YAML drops a leading "!"; put the whole value in quotes');
    if (isMap(node)) return convertMap(node, at, depth);
    if (isSeq(node)) return { kind: 'list', items: node.items.map((item) => convert(item, at, depth + 1)), at };
    const typed = node.source ?? '';
    return typed === '' && node.type === 'PLAIN' ? { kind: 'empty', at: near } : { kind: 'text', text: typed, at };
  }

  return convert(document.contents, place(0), 0);
}

/** The value under a key of a map. */
export function child(node: Node | undefined, key: string): Node | undefined {
  return node?.kind === 'map' ? node.entries.get(key)?.value : undefined;
}
