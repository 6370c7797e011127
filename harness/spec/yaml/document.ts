import {
  type Alias,
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  Parser,
  type YAMLMap,
  YAMLParseError,
} from 'yaml';
import { UsageError } from '../../base/errors.js';
import { Budget } from './budget.js';
import { findPitfall } from './pitfalls.js';
import { formatPosition, type Position, type Problems } from './problems.js';

/** A YAML node with its position. Aliases are expanded, and every scalar is kept as the text that was typed. */
export type Node = { at: Position } & (
  | { kind: 'empty' }
  | { kind: 'text'; text: string }
  | { kind: 'list'; items: Node[] }
  | { kind: 'map'; entries: Map<string, MapEntry> }
);

export interface MapEntry {
  keyAt: Position;
  value: Node;
}

const maxDepth = 32;

const tooDeep = (at: Position): UsageError =>
  new UsageError(`${formatPosition(at, true)}: nested deeper than the limit of ${maxDepth} levels`);

const advice: Record<string, string> = {
  BLOCK_AS_IMPLICIT_KEY: 'quote a value that holds ": ", or indent the next line less',
  TAG_RESOLVE_FAILED: 'quote a value that starts with "!"',
  BAD_DQ_ESCAPE: 'put a pattern in single quotes',
};

/** Common accidents of pasting. The parser fails on them only further on, with a misleading message. */
const pasted: [RegExp, string][] = [
  [/^```/gm, "remove this line, which is Markdown's"],
  [/[^\S \t\n](?<=^[ -]{0,200}(?:\w{1,40}:)?.)/gm, 'this only looks like a space; type a plain one'],
  [/\uff1a(?<=^[ -]{0,200}\w{1,40}.)/gm, 'a full-width colon; type ": "'],
];

/** Finds an offset at which a text nests too deeply. It reads the tokens, since the YAML composer would recurse. */
function findTooDeep(tokens: CST.Token[]): number | undefined {
  type Token = { offset: number; value?: Token; key?: Token | null; items?: Token[] };
  const open = tokens.map((token): [Token, number] => [token as Token, 0]);
  for (let next = open.pop(); next; next = open.pop()) {
    const [token, depth] = next;
    if (depth > maxDepth) return token.offset;
    for (const child of [token.key, token.value]) if (child) open.push([child, depth]);
    for (const item of token.items ?? []) open.push([{ ...item, offset: token.offset }, depth + 1]);
  }
  return undefined;
}

/** Makes the first document of a text's tokens. A second document is an error of the first. */
function compose(tokens: CST.Token[], length: number): Document.Parsed {
  const [first, second] = new Composer({ schema: 'failsafe', uniqueKeys: false }).compose(tokens, true, length);
  const document = first as Document.Parsed;
  const message = 'a file holds one YAML document; split it at "---"';
  if (second) document.errors.push(new YAMLParseError([second.range[0], second.range[1]], 'MULTIPLE_DOCS', message));
  return document;
}

/** Parses one YAML document. Returns undefined after a syntax error. */
export function parseYaml(text: string, file: string, problems: Problems, budget = new Budget()): Node | undefined {
  const lineCounter = new LineCounter();
  lineCounter.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lineCounter.addNewLine(index + 1);
  const place = (offset: number): Position => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line, column: col };
  };
  const tabs = [...text.matchAll(/^[ -]*\t(?=.*\S)/gm)].map(({ index, 0: lead }) => place(index + lead.length - 1));
  const nameTab = (at: Position): undefined => problems.add(at, 'a tab; indent with spaces');
  const tokens = [...new Parser().parse(text)];
  const deep = findTooDeep(tokens);
  // The parser takes each tab-indented line for one level deeper.
  if (deep !== undefined && tabs[0]) return nameTab(tabs[0]);
  if (deep !== undefined) throw tooDeep(place(deep));

  const document = compose(tokens, text.length);
  const mistakes = [...document.errors, ...document.warnings];
  if (mistakes.length > 0) {
    for (const [sign, cause] of pasted) for (const { index } of text.matchAll(sign)) problems.add(place(index), cause);
    // Tabs are legal inside a script. If the parser fails on a tab, its other messages are misleading.
    const faulty = new Set(mistakes.map(({ pos }) => place(pos[0]).line));
    const tripping = tabs.filter(({ line }) => faulty.has(line));
    for (const at of tripping) nameTab(at);
    for (const { code, message, pos } of tripping.length > 0 ? [] : mistakes) {
      problems.add(place(pos[0]), advice[code] ? `${message}; ${advice[code]}` : message);
    }
    return undefined;
  }

  const anchors = new Map<string, unknown>();
  const targets = new Map<Alias, unknown>();
  const seen = new Set<unknown>();

  function convertMap(map: YAMLMap, at: Position, depth: number): Node {
    const entries = new Map<string, MapEntry>();
    const inherited: [string, MapEntry][] = [];
    for (const pair of map.items) {
      const key = convert(pair.key, at, depth + 1);
      const value = convert(pair.value, key.at, depth + 1, key.kind === 'text' ? key.text : '');
      if (key.kind !== 'text') problems.add(key.at, 'a key must be plain text');
      else if (key.text === '<<') {
        for (const parent of value.kind === 'list' ? value.items : [value]) {
          if (parent.kind === 'map') for (const entry of parent.entries) inherited.push(entry);
          else problems.add(parent.at, '"<<" merges maps only');
        }
      } else if (entries.has(key.text)) problems.add(key.at, `"${key.text}" is given twice; keep one`);
      else if (key.text === '__proto__') problems.add(key.at, '"__proto__" cannot be a key');
      else entries.set(key.text, { keyAt: key.at, value });
    }
    for (const [key, entry] of inherited) if (!entries.has(key)) entries.set(key, entry);
    return { kind: 'map', entries, at };
  }

  function convert(node: unknown, near: Position, depth: number, key = ''): Node {
    if (!isAlias(node) && !isScalar(node) && !isSeq(node) && !isMap(node)) return { kind: 'empty', at: near };
    const at = node.range ? place(node.range[0]) : near;
    if (depth > maxDepth) throw tooDeep(at);
    budget.spend(at, isScalar(node) ? node.source?.length : 0);
    if (isAlias(node)) {
      if (!targets.has(node)) targets.set(node, anchors.get(node.source));
      if (!targets.get(node))
        problems.add(at, `no anchor "&${node.source}" stands before this; quote a value that starts with "*"`);
      return convert(targets.get(node), at, depth, key);
    }
    if (node.anchor && !seen.has(node)) anchors.set(node.anchor, node);
    if (node.anchor) seen.add(node);
    // YAML reads "! grep x" as a tag and "grep x", which would turn a shell's negation into its opposite.
    if (node.tag === '!') problems.add(at, 'YAML drops a leading "!"; put the whole value in quotes');
    if (isMap(node)) return convertMap(node, at, depth);
    if (isSeq(node)) return { kind: 'list', items: node.items.map((item) => convert(item, at, depth + 1, key)), at };
    const [start, end] = node.range ?? [0, 0];
    const after = text.slice(end, lineCounter.lineStarts[place(end).line]);
    const pitfall = findPitfall({ scalar: node, key, text: text.slice(start, end), after });
    if (pitfall) problems.add(at, pitfall);
    const typed = node.source ?? '';
    return typed === '' && node.type === 'PLAIN' ? { kind: 'empty', at: near } : { kind: 'text', text: typed, at };
  }

  const root = convert(document.contents, place(0), 0);
  // YAML reads "&dev->lock held" as an anchor and "held".
  const used = new Set(targets.values());
  for (const node of seen) {
    if (!isScalar(node) || used.has(node) || !node.source) continue;
    const why = `YAML drops "&${node.anchor}" as an anchor, which no alias uses; put the whole value in quotes, or remove it`;
    problems.add(place(node.range?.[0] ?? 0), why);
  }
  return root;
}

export function child(node: Node | undefined, key: string): Node | undefined {
  return node?.kind === 'map' ? node.entries.get(key)?.value : undefined;
}
