import { join } from 'node:path';
import { abridged } from '../base/abridged.js';
import { counted } from '../base/counted.js';
import { printable } from '../base/printable.js';
import { textTable } from '../base/text-table.js';
import type { CoverageSummary } from '../results/results.js';

const maxRanges = 8;

/** Rounded down, so that 100% means every line. */
const share = (hit: number, lines: number): string =>
  `${(lines === 0 ? 0 : Math.floor((hit * 1000) / lines) / 10).toFixed(1)}%`;

const maxHandlers = 12;

function moduleLines({ name, functions, lines, uncalled }: NonNullable<CoverageSummary['modules']>[number]): string[] {
  const part = ({ ran, all }: typeof lines, noun: string): string =>
    `${ran} of ${counted(all, noun)} (${share(ran, all)})`;
  const handlers = uncalled.map(
    (it) => `  never called: ${it.function}, ${it.file}:${it.line}${it.reason ? `; ${it.reason}` : ''}`,
  );
  return [
    `${name}: ${part(functions, 'function')} and ${part(lines, 'line')} ran`,
    ...abridged(handlers, maxHandlers, (more) => `  and ${counted(more, 'more handler')}`),
  ].map((line) => printable(line));
}

export function coverageLines({ lcov, files, uncounted, modules }: CoverageSummary, folder: string): string[] {
  if (modules) return [...modules.flatMap(moduleLines), `lcov: ${join(folder, lcov)}`];
  const sum = (key: 'hit' | 'lines'): number => files.reduce((total, file) => total + file[key], 0);
  const rows = [...files, { file: 'all', hit: sum('hit'), lines: sum('lines'), missed: [] }].map((row) => {
    const ranges = row.missed.map(([from, to]) => (from === to ? `${from}` : `${from}-${to}`));
    const shown = abridged(ranges, maxRanges, () => '…');
    return [printable(row.file), `${row.hit}/${row.lines}`, share(row.hit, row.lines), shown.join(', ')];
  });
  const lost = `${counted(uncounted, 'run of a test', 'runs of tests')} ended before the modules were unloaded, and counted nothing`;
  return [
    ...textTable([['coverage', 'lines', '', 'not run'], ...rows], { right: [1, 2] }),
    ...(uncounted > 0 ? [lost] : []),
    `lcov: ${join(folder, lcov)}`,
  ];
}
