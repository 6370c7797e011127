import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import { printable } from '../../base/printable.js';
import type { Metric } from '../../results/metric.js';
import type { Chart } from './charts.js';

// These libraries take a while to load: import this file only when there is something to draw.

const [plotWidth, height, marginTop, marginLeft] = [620, 430, 86, 64];
/** The titles and the legend are placed by their offsets from this corner. */
const frameAnchor = 'top-left';
const [characterWidth, legendStep] = [6.6, 18];
/** A larger distribution is drawn through this many samples, evenly spaced by rank. */
const maxSteps = 400;

const tick = (value: number): string =>
  value.toLocaleString('en-US', {
    maximumSignificantDigits: 6,
    notation: Math.abs(value) < 1e6 ? 'standard' : 'compact',
  });

function scale(values: number[], label: string): Plot.ScaleOptions {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const log = low > 0 && high / low >= 30;
  // By default, an axis has no extent if all values are equal.
  const domain = low === high ? [low - 1, high + 1] : undefined;
  const common = { label: printable(`${label}${log ? ', log scale' : ''}`), grid: true, labelArrow: false, domain };
  return log ? { ...common, type: 'log' } : { ...common, nice: true, ticks: 7, tickFormat: tick };
}

const horizontal = (points: { x: number }[]): number[] => points.map(({ x }) => x);
const withUnit = (name: string, unit: string): string => (unit ? `${name} (${unit})` : name);

function curves({ lines, metric, unit }: Chart, name: string): Plot.PlotOptions {
  const points = lines
    .flatMap(({ metrics }, line) =>
      metrics.map(({ params, median, interval }) => {
        const [low, high] = interval ?? [median, median];
        return { line, x: params[name] as number, y: median, low, high };
      }),
    )
    .sort((a, b) => a.x - b.x);
  const heights = points.flatMap(({ low, high }) => [low, high]);
  const y = scale(heights, withUnit(`${metric}: median and 95% interval`, unit));
  return {
    x: scale(horizontal(points), name),
    y: y.type === 'log' ? y : { ...y, zero: true },
    marks: [
      Plot.areaY(points, { x: 'x', y1: 'low', y2: 'high', z: 'line', fill: 'line', fillOpacity: 0.2 }),
      Plot.line(points, { x: 'x', y: 'y', z: 'line', stroke: 'line' }),
      Plot.dot(points, { x: 'x', y: 'y', fill: 'line', r: points.length > 150 ? 1.2 : 2.5 }),
    ],
  };
}

/** The corners of the cumulative distribution, from the least sample to the greatest. */
function steps({ samples }: Metric): { x: number; y: number }[] {
  const sorted = Float64Array.from(samples).sort();
  const count = Math.min(sorted.length, maxSteps);
  return Array.from({ length: count + 1 }, (_, step) => {
    const rank = Math.ceil((step * sorted.length) / count);
    return { x: sorted[Math.max(rank - 1, 0)] as number, y: (100 * rank) / sorted.length };
  });
}

function distributions({ lines, metric, unit }: Chart): Plot.PlotOptions {
  const points = lines.flatMap(({ metrics }, line) => metrics.flatMap(steps).map((point) => ({ ...point, line })));
  return {
    x: scale(horizontal(points), withUnit(metric, unit)),
    y: { label: 'samples at or below (%)', labelArrow: false, domain: [0, 100], grid: true },
    marks: [Plot.line(points, { x: 'x', y: 'y', z: 'line', stroke: 'line', curve: 'step-after', strokeWidth: 2 })],
  };
}

/** Renders a chart as SVG. Plot's own titles and legends are HTML, so they are drawn as text marks instead. */
export function renderChart(chart: Chart, title: string): string {
  const labels = chart.lines.map(({ label }) => printable(label).slice(0, 60));
  const marginRight = 50 + characterWidth * Math.max(...labels.map((label) => label.length));
  const { marks = [], x, y } = chart.x === undefined ? distributions(chart) : curves(chart, chart.x);
  const text = (words: string, options: Plot.TextOptions): Plot.Markish =>
    Plot.text([printable(words)], { text: (it) => it, frameAnchor, ...options });
  const legend = labels.flatMap((label, line) => {
    const [dx, dy] = [plotWidth + 16, line * legendStep];
    const swatch = Plot.dot([line], { x: null, y: null, frameAnchor, fill: (it) => it, r: 4, dx, dy: dy + 5 });
    return label ? [swatch, text(label, { dx: dx + 10, dy })] : [];
  });
  const svg = Plot.plot({
    document: parseHTML('<html></html>').document,
    width: marginLeft + plotWidth + marginRight,
    height,
    marginTop,
    marginLeft,
    marginRight,
    marginBottom: 44,
    color: { type: 'categorical', domain: labels.map((_, line) => line) },
    x: { ...x, labelAnchor: 'center' },
    y: { ...y, label: null },
    marks: [
      ...marks,
      ...legend,
      text(title, { dx: 8 - marginLeft, dy: 10 - marginTop, fontSize: 15, fontWeight: 'bold' }),
      text(y?.label ?? '', { dx: 8 - marginLeft, dy: -24 }),
      text(chart.caption, { dx: 8 - marginLeft, dy: 32 - marginTop }),
    ],
  });
  svg.setAttribute('xmlns', 'http://www.w3.org/2000/svg');
  svg.setAttribute('style', 'background: white; color: #222; font-size: 12px');
  return `${svg.toString()}\n`;
}
