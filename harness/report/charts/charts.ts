import { groupBy } from '../../base/group-by.js';
import { describeClock, formatParams, type Metric } from '../../results/metric.js';
import { omitParams, sharedParams } from '../metrics-table.js';

/** A plot of medians against the parameter `x`, or of the samples' distributions if there is no `x`. */
export interface Chart {
  metric: string;
  unit: string;
  /** The clock, and the parameters that every line has. */
  caption: string;
  x?: string;
  lines: { label: string; metrics: Metric[] }[];
}

/** The number of colours that can be told apart. */
const maxLines = 10;
/** The limit for each metric and kind of chart. */
const maxCharts = 4;

const valuesOf = (metrics: Metric[], name: string): number => new Set(metrics.map(({ params }) => params[name])).size;

/** The numeric parameter with the most distinct values, if it has at least three. */
function axisOf(metrics: Metric[]): string | undefined {
  return Object.keys(metrics[0]?.params ?? {})
    .filter((name) => metrics.every(({ params }) => typeof params[name] === 'number') && valuesOf(metrics, name) >= 3)
    .sort((a, b) => valuesOf(metrics, b) - valuesOf(metrics, a))[0];
}

function chartsOfOne(metrics: Metric[]): Chart[] {
  const first = metrics[0] as Metric;
  const shared = sharedParams(metrics);
  const caption = [describeClock(first), formatParams(shared)].filter(Boolean).join('; ');
  const split = (hidden: string[], x?: string): Chart[] => {
    const groups = groupBy(metrics, ({ params }) => formatParams(omitParams(params, hidden)));
    const lines = [...groups].map(([label, members]) => ({ label, metrics: members }));
    return Array.from({ length: Math.min(Math.ceil(lines.length / maxLines), maxCharts) }, (_, page) => ({
      metric: first.metric,
      unit: first.unit,
      caption,
      x,
      lines: lines.slice(page * maxLines, (page + 1) * maxLines),
    }));
  };
  const x = axisOf(metrics);
  if (x === undefined) return metrics.some(({ samples }) => samples.length > 1) ? split(Object.keys(shared)) : [];
  // Ignore parameters that x determines, such as a second operand's length, or each point would be its own line.
  const points = [...groupBy(metrics, ({ params }) => `${params[x]}`).values()];
  const following = Object.keys(first.params).filter((name) => points.every((it) => valuesOf(it, name) === 1));
  return [...split(following, x), ...(metrics.length <= maxLines ? split(Object.keys(shared)) : [])];
}

export function chartsOf(metrics: readonly Metric[]): Chart[] {
  return [...groupBy(metrics, ({ metric, unit }) => JSON.stringify([metric, unit])).values()].flatMap(chartsOfOne);
}
