import { groupBy } from '../../base/group-by.js';
import { describeClock, formatParams, type Metric } from '../../results/metric.js';
import { sharedParams, without } from '../metrics-table.js';

/** One picture: curves of medians against the parameter `x`, or without one, distributions. */
export interface Chart {
  metric: string;
  unit: string;
  /** The clock, and the parameters that every line has. */
  caption: string;
  x?: string;
  lines: { label: string; metrics: Metric[] }[];
}

/** As many as there are colours that can be told apart. */
const mostLines = 10;
/** For each metric and kind of chart. */
const mostCharts = 4;

const valuesOf = (metrics: Metric[], name: string): number => new Set(metrics.map(({ params }) => params[name])).size;

/** The numeric parameter with the most values, if it has three. */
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
    const groups = groupBy(metrics, ({ params }) => formatParams(without(params, hidden)));
    const lines = [...groups].map(([label, members]) => ({ label, metrics: members }));
    return Array.from({ length: Math.min(Math.ceil(lines.length / mostLines), mostCharts) }, (_, page) => ({
      metric: first.metric,
      unit: first.unit,
      caption,
      x,
      lines: lines.slice(page * mostLines, (page + 1) * mostLines),
    }));
  };
  const x = axisOf(metrics);
  if (x === undefined) return metrics.some(({ samples }) => samples.length > 1) ? split(Object.keys(shared)) : [];
  // A parameter that only follows x, as a second operand's length may, would make a line of every point.
  const points = [...groupBy(metrics, ({ params }) => `${params[x]}`).values()];
  const following = Object.keys(first.params).filter((name) => points.every((it) => valuesOf(it, name) === 1));
  return [...split(following, x), ...(metrics.length <= mostLines ? split(Object.keys(shared)) : [])];
}

/** Decides what to draw of a test's metrics. */
export function chartsOf(metrics: readonly Metric[]): Chart[] {
  return [...groupBy(metrics, ({ metric, unit }) => JSON.stringify([metric, unit])).values()].flatMap(chartsOfOne);
}
