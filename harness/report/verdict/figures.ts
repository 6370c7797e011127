import { counted } from '../../base/counted.js';
import { groupBy } from '../../base/group-by.js';
import { testKey } from '../../results/compare/changes.js';
import { describeClock, formatFigure, formatSeries, formatSigned, seriesKey } from '../../results/metric.js';
import type { MetricComparison, Results } from '../../results/results.js';
import type { BothSides, BuildChange, CheckpatchRemark, Validation } from '../../results/validation.js';
import { cellName } from '../../spec/project/cell.js';
import type { Block, TableRow } from '../document.js';

const maxComparisons = 40;
const maxFunctions = 12;

/** The change as a percentage of the base. Empty if the base is 0. */
export function percentage({ base, patched }: BothSides): string {
  if (base === patched) return '0';
  const share = (100 * (patched - base)) / Math.abs(base);
  return Number.isFinite(share) ? `${share > 0 ? '+' : ''}${share.toFixed(Math.abs(share) < 100 ? 1 : 0)}%` : '';
}

const verdictOrder = ['slower', 'faster', 'inconclusive', 'same'];

/** Sorts the metrics that changed first. */
export const byVerdict = (a: MetricComparison, b: MetricComparison): number =>
  verdictOrder.indexOf(a.verdict) - verdictOrder.indexOf(b.verdict);

/** How many series were measured on one side only, as when a patch changes a parameter that a workload prints. */
function unmatched({ tests, comparisons = [] }: Results): number {
  const compared = new Set(comparisons.map((it) => testKey(it) + seriesKey(it)));
  const measured = [...groupBy(tests, testKey)].filter(
    ([, sides]) => sides.length > 1 && sides.every(({ status }) => status === 'pass'),
  );
  return measured.flatMap(([key, sides]) =>
    sides.flatMap(({ metrics }) => metrics.filter((it) => !compared.has(key + seriesKey(it)))),
  ).length;
}

function headingOf(it: MetricComparison): string {
  const unit = [it.unit, it.clock === 'wall' && describeClock(it)].filter(Boolean).join(', ');
  return `${it.suite} › ${it.name}${it.cell ? `: ${it.metric}` : ''}${unit && ` (${unit})`}`;
}

function rowOf(it: MetricComparison): TableRow {
  const label = formatSeries(it.cell ? { metric: cellName(it.cell), params: it.params } : it);
  return [label, formatFigure(it.base), formatFigure(it.patched), percentage(it), it.verdict];
}

/** The table of medians. In a run of several cells, each metric has a row for each cell. */
export function timingBlocks(results: Results): Block[] {
  const { comparisons = [] } = results;
  const notable = new Set(comparisons.toSorted(byVerdict).slice(0, maxComparisons));
  const shown = comparisons.filter((it) => notable.has(it));
  const [left, alone] = [comparisons.length - shown.length, unmatched(results)];
  if (shown.length === 0 && alone === 0) return [];
  const rows = [...groupBy(shown, headingOf)].flatMap(([heading, members]) => [heading, ...members.map(rowOf)]);
  return [
    { heading: 'Timing' },
    ...(shown.length > 0 ? [{ head: ['', 'without', 'with', 'change', 'verdict'], rows }] : []),
    ...(left > 0 ? [{ paragraph: `${left} more are in results.json.` }] : []),
    ...(alone > 0
      ? [{ paragraph: `Measured on one side only, and so not compared: ${counted(alone, 'metric')}.` }]
      : []),
  ];
}

/** `preempt, gcc 12.2.0`, after any other axes of the build's cell. */
function buildName({ cell: { toolchain: _, profile: __, ...cell } = {}, profile, toolchain }: BuildChange): string {
  return [Object.keys(cell).length > 0 && cellName(cell), profile, toolchain].filter(Boolean).join(', ');
}

export function sizeRow(label: string, { base, patched }: BothSides): string[] {
  return [label, formatFigure(base), formatFigure(patched), formatSigned(patched - base)];
}

export function sizeBlocks(builds: BuildChange[]): Block[] {
  const rows = builds.flatMap((build) => {
    const changed = build.functions.length;
    const sum = (side: keyof BothSides): number => build.functions.reduce((total, it) => total + it[side], 0);
    return [
      buildName(build),
      sizeRow('.text', build.text),
      sizeRow(build.image.name, build.image),
      ...build.functions.slice(0, maxFunctions).map((it) => sizeRow(`${it.name}()`, it)),
      // Padding can hide a small change in .text, but not in this sum.
      ...(changed > 1
        ? [sizeRow(`all ${changed} changed functions`, { base: sum('base'), patched: sum('patched') })]
        : []),
    ];
  });
  return builds.length > 0 ? [{ heading: 'Size in bytes' }, { head: ['', 'without', 'with', 'change'], rows }] : [];
}

export const placePrefix = ({ file, line }: { file?: string; line?: number }): string =>
  file ? `${file}${line ? `:${line}` : ''}: ` : '';

export const describeRemark = (it: CheckpatchRemark): string => `${placePrefix(it)}${it.level}: ${it.message}`;

/** Lists each new compiler warning once, with the builds that printed it. */
export function describeNewWarnings({ builds }: Validation): string[] {
  const all = builds.flatMap((build) => build.warnings.map((it) => ({ build, text: placePrefix(it) + it.message })));
  return [...groupBy(all, ({ text }) => text)].map(([text, same]) => {
    const names = same.map(({ build }) => buildName(build));
    return builds.length > 1 ? `${text} (${names.join('; ')})` : text;
  });
}
