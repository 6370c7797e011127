import wrapAnsi from 'wrap-ansi';
import { abridged } from '../base/abridged.js';
import { printable } from '../base/printable.js';
import { textTable } from '../base/text-table.js';

/** The cells of a row, or a subheading for the rows below. */
export type TableRow = string[] | string;

/** A part of a report that can be rendered as plain text or as Markdown. Its strings hold no markup. */
export type Block =
  | { heading: string }
  | { paragraph: string }
  | { item: string; detail?: string[] }
  /** A table. The first column holds labels, and the others are aligned to the right. */
  | { head: string[]; rows: TableRow[] };

export type Item = Extract<Block, { item: string }>;

const maxItems = 20;

/** A heading and its first items, or nothing without items. `file` is where the reader finds the rest. */
export function section(heading: string, items: (Item | string)[], file = 'results.json'): Block[] {
  const shown = abridged(items, maxItems, (count) => `and ${count} more, in ${file}`);
  return items.length > 0 ? [{ heading }, ...shown.map((item) => (typeof item === 'string' ? { item } : item))] : [];
}

const oneLine = (text: string): string => printable(text).replace(/\s+/g, ' ').trim();

/** Breaks a line at spaces, and within a word only if that is too long for any line. */
function wrap(text: string, width: number, first = '', rest = ' '.repeat(first.length)): string[] {
  const lines = wrapAnsi(text, width - rest.length, { hard: true }).split('\n');
  return lines.map((line, at) => `${at === 0 ? first : rest}${line}`.trimEnd());
}

/** Indents a line of compiler or kernel output. If it fits, its spaces are kept so that a caret still lines up. */
function quote(text: string, width: number): string[] {
  const line = printable(text)
    .replace(/[\t\n]/g, ' ')
    .trimEnd();
  const fits = !wrapAnsi(line, width - 4, { hard: true, trim: false }).includes('\n');
  return fits ? [`    ${line}`.trimEnd()] : wrap(line.trim(), width, '    ', '      ');
}

function wrappedTable(head: string[], rows: TableRow[], width: number): string[] {
  const all = [head, ...rows].map((row) => (typeof row === 'string' ? oneLine(row) : row.map(oneLine)));
  const cells = all.filter((row) => typeof row !== 'string');
  const aligned = textTable(
    cells.map((row) => row.with(0, '')),
    { right: [...head.keys()] },
  );
  const indent = rows.some((row) => typeof row === 'string') ? '    ' : '  ';
  const longestLabel = Math.max(...cells.map(([label = '']) => label.length));
  const room = Math.min(width - (aligned[0]?.length ?? 0) - indent.length, longestLabel);
  return all.flatMap((row) => {
    if (typeof row === 'string') return wrap(row, width, '  ');
    const figures = aligned[cells.indexOf(row)];
    const label = row[0] ?? '';
    if (label.length <= room && /^[ -~]*$/.test(label)) return `${indent}${label.padEnd(room)}${figures}`.trimEnd();
    // A label gets its own lines if it is too long, or if it is not ASCII and so may be wider than its length.
    const below = `${indent}${' '.repeat(Math.max(room, 0))}${figures}`.trimEnd();
    return [...wrap(label, width, indent), ...(below.length <= width ? [below] : wrap(below, width, indent))];
  });
}

export function renderText(blocks: Block[], width: number, detailWidth = width): string {
  const lines = blocks.flatMap((block, at) => {
    const previous = blocks[at - 1];
    const joined = !previous || 'heading' in previous || ('item' in previous && 'item' in block);
    const gap = joined ? [] : [''];
    if ('heading' in block) return [...gap, ...wrap(`${oneLine(block.heading)}:`, width)];
    if ('paragraph' in block)
      return [...gap, ...wrap(oneLine(block.paragraph), width, previous && 'heading' in previous ? '  ' : '')];
    if ('head' in block) return [...gap, ...wrappedTable(block.head, block.rows, width)];
    return [
      ...gap,
      ...wrap(oneLine(block.item), width, '  * '),
      ...(block.detail ?? []).flatMap((line) => quote(line, detailWidth)),
    ];
  });
  return `${lines.join('\n')}\n`;
}

/** Escapes text so that GitHub makes no markup, HTML, link, emoji, mention or issue reference of it. */
export function markdownText(text: string): string {
  return oneLine(text)
    .replace(/[\\`*_[\]<>|~&$!#]|^[-+=](?!\d)|(?<=^\d+)[.)](?!\d)/g, '\\$&')
    .replace(/(?<=[@#])(?=\w)|(?<=:)(?=\/\/|[a-z+][\w\\+-]*:)|(?<=\bwww)(?=\.)/gi, '&#8203;');
}

function fenced(lines: string[]): string[] {
  const text = lines.map(printable).join('\n');
  const fence = '`'.repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return [fence, ...text.split('\n'), fence];
}

export function renderMarkdown(blocks: Block[]): string {
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const parts = blocks.map((block): string[] => {
    if ('heading' in block) return [`### ${markdownText(block.heading)}`];
    if ('paragraph' in block) return [markdownText(block.paragraph)];
    if ('item' in block) {
      const detail = block.detail?.length ? fenced(block.detail).map((it) => `  ${it}`) : [];
      return [`- ${markdownText(block.item)}`, ...detail];
    }
    const row = (it: TableRow): string =>
      line(typeof it === 'string' ? [`**${markdownText(it)}**`] : it.map(markdownText));
    return [row(block.head), line(block.head.map((_, at) => (at === 0 ? '---' : '--:'))), ...block.rows.map(row)];
  });
  const isItem = (at: number): boolean => 'item' in (blocks[at] ?? {});
  return parts
    .map((lines, at) => `${lines.join('\n')}\n${isItem(at) && isItem(at + 1) ? '' : '\n'}`)
    .join('')
    .replace(/\n$/, '');
}
