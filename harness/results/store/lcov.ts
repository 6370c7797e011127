import { displayPath } from '../../base/display-path.js';
import type { CoverageSummary } from '../results.js';

/** How often each line and function of one source file ran. */
interface FileCounts {
  lines: Map<number, number>;
  functions: Map<string, { line: number; count: number }>;
}

/** The counts of each source file, by its absolute path. */
export type CoverageCounts = Map<string, FileCounts>;

export const lcovName = 'coverage.info';

export function countsOf(counts: CoverageCounts, path: string): FileCounts {
  const known = counts.get(path) ?? { lines: new Map(), functions: new Map() };
  counts.set(path, known);
  return known;
}

/** Adds a tracefile that `renderLcov` wrote. */
export function addLcov(counts: CoverageCounts, text: string): void {
  for (const [, path = '', record = ''] of text.matchAll(/^SF:(.*)$([\s\S]*?)^end_of_record/gm)) {
    const { lines, functions } = countsOf(counts, path);
    for (const [, key, first, rest = ''] of record.matchAll(/^(DA|FN|FNDA):(\d+),(.*)$/gm)) {
      const known = functions.get(rest) ?? { line: 0, count: 0 };
      if (key === 'DA') lines.set(Number(first), (lines.get(Number(first)) ?? 0) + Number(rest));
      else if (key === 'FN') functions.set(rest, { ...known, line: Number(first) });
      else functions.set(rest, { ...known, count: known.count + Number(first) });
    }
  }
}

const byPath = (counts: CoverageCounts): [string, FileCounts][] => [...counts].sort(([a], [b]) => (a < b ? -1 : 1));
const inOrder = ({ lines }: FileCounts): [number, number][] => [...lines].sort(([a], [b]) => a - b);

export function renderLcov(counts: CoverageCounts): string {
  const records = byPath(counts).flatMap(([path, file]) => {
    const functions = [...file.functions].sort(([, a], [, b]) => a.line - b.line);
    const lines = inOrder(file);
    return [
      'TN:',
      `SF:${path}`,
      ...functions.map(([name, { line }]) => `FN:${line},${name}`),
      ...functions.map(([name, { count }]) => `FNDA:${count},${name}`),
      `FNF:${functions.length}`,
      `FNH:${functions.filter(([, { count }]) => count > 0).length}`,
      ...lines.map(([line, count]) => `DA:${line},${count}`),
      `LF:${lines.length}`,
      `LH:${lines.filter(([, count]) => count > 0).length}`,
      'end_of_record',
    ];
  });
  return records.map((line) => `${line}\n`).join('');
}

/** Each file's totals, and the ranges of lines that never ran. */
export function summariseFiles(counts: CoverageCounts): CoverageSummary['files'] {
  return byPath(counts).map(([path, file]) => {
    const lines = inOrder(file);
    const missed: [number, number][] = [];
    for (const [index, [line, count]] of lines.entries()) {
      const open = lines[index - 1]?.[1] === 0 ? missed.at(-1) : undefined;
      if (count === 0 && open) open[1] = line;
      else if (count === 0) missed.push([line, line]);
    }
    return { file: displayPath(path), lines: lines.length, hit: lines.filter(([, count]) => count > 0).length, missed };
  });
}
