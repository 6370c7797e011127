import { printable } from '../base/printable.js';
import { textTable } from '../base/text-table.js';
import {
  describeClock,
  formatFigure,
  formatParams,
  formatSeries,
  type Metric,
  type Params,
} from '../results/metric.js';

/** The parameters that have the same value in all the metrics. */
export function sharedParams([first, ...rest]: readonly Metric[]): Params {
  const shared = ([name, value]: [string, unknown]): boolean => rest.every(({ params }) => params[name] === value);
  return Object.fromEntries(Object.entries(first?.params ?? {}).filter(shared));
}

export function omitParams(params: Params, names: string[]): Params {
  return Object.fromEntries(Object.entries(params).filter(([name]) => !names.includes(name)));
}

/** The first column is a name, the last is a unit, and the columns between them hold figures. */
export function metricsTable(metrics: readonly Metric[]): { caption: string; head: string[]; rows: string[][] } {
  const shared = sharedParams(metrics);
  const twoSigma = metrics.some((it) => it.twoSigma);
  const names = [...new Set(metrics.map(({ metric }) => metric))];
  const row = (it: Metric): string[] => [
    formatSeries({ ...it, params: omitParams(it.params, Object.keys(shared)) }),
    formatFigure(it.median),
    it.interval?.map(formatFigure).join(' to ') ?? '',
    formatFigure(it.p99),
    ...(twoSigma ? [it.twoSigma ? `${formatFigure(it.twoSigma.mean)} (${it.twoSigma.dropped} out)` : ''] : []),
    formatFigure(it.samples.length),
    it.unit,
  ];
  return {
    // The clock, and the parameters that every row has.
    caption: [...new Set(metrics.map(describeClock)), formatParams(shared)].filter(Boolean).join('; '),
    head: ['metric', 'median', '95% interval', 'p99', ...(twoSigma ? ['two-sigma mean'] : []), 'samples', 'unit'],
    rows: metrics.toSorted((a, b) => names.indexOf(a.metric) - names.indexOf(b.metric)).map(row),
  };
}

const maxRows = 30;

export function metricsLines(metrics: readonly Metric[]): string[] {
  if (metrics.length === 0) return [];
  const { caption, head, rows } = metricsTable(metrics);
  const shown = [head, ...rows.slice(0, maxRows)].map((row) => row.map(printable));
  const left = rows.length > maxRows ? [`and ${rows.length - maxRows} more, in metrics.csv`] : [];
  return [caption, ...textTable(shown, { right: [...head.keys()].slice(1, -1) }), ...left];
}
