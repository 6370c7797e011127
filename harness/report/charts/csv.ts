import { stringify } from 'csv-stringify/sync';
import { printable } from '../../base/printable.js';
import type { Metric } from '../../results/metric.js';
import type { TestResult } from '../../results/results.js';
import { cellName } from '../../spec/project/cell.js';

type Cell = string | number | boolean | undefined;

/** A spreadsheet runs a cell that starts like a formula, also after spaces; an apostrophe keeps it text. */
const asText = (text: string): string => printable(text).replace(/^(?=[\t\n]|\s*[=+\-@＝＋－＠])/, "'");

/** Text is always quoted, so that a reader that splits at semicolons finds no new cell in it. */
const format = (rows: Cell[][]): string =>
  stringify(rows, { quoted_string: true, cast: { string: asText, boolean: String } });

const traits = ['unit', 'better', 'clock', 'rehearsal'] as const;
const figures = ['min', 'p5', 'p25', 'p75', 'p95', 'p99', 'max', 'mad'] as const;

const tables: Record<string, { head: string[]; rows(metric: Metric): Cell[][] }> = {
  'metrics.csv': {
    head: ['median', 'low', 'high', ...figures, 'twoSigmaMean', 'rounds', 'sampleCount'],
    rows: (it) => [
      [
        it.median,
        it.interval?.[0],
        it.interval?.[1],
        ...figures.map((name) => it[name]),
        it.twoSigma?.mean,
        it.samplesPerRound.length,
        it.samples.length,
      ],
    ],
  },
  'samples.csv': {
    head: ['round', 'value'],
    rows: ({ samplesPerRound, samples }) =>
      samplesPerRound
        .flatMap((count, round) => Array<number>(count).fill(round + 1))
        .map((round, at) => [round, samples[at]]),
  },
};

/** By name, metrics.csv with a row for each series, and samples.csv with one for each sample. Without metrics, neither. */
export function csvFiles(tests: readonly TestResult[]): Record<string, Buffer> {
  const all = tests.flatMap((test) => test.metrics.map((metric) => ({ test, metric })));
  if (all.length === 0) return {};
  const names = [...new Set(all.flatMap(({ metric }) => Object.keys(metric.params)))];
  const labels = ['suite', 'test', 'cell', 'side', 'metric', ...names.map((name) => `params.${name}`), ...traits];
  const files = Object.entries(tables).map(([name, { head, rows }]) => {
    const parts = all.map(({ test, metric }) => {
      const params = new Map(Object.entries(metric.params));
      const label = [
        ...[test.suite, test.name, test.cell && cellName(test.cell), test.side, metric.metric],
        ...names.map((it) => params.get(it)),
        ...traits.map((it) => metric[it]),
      ];
      return Buffer.from(format(rows(metric).map((cells) => [...label, ...cells])));
    });
    return [name, Buffer.concat([Buffer.from(format([[...labels, ...head]])), ...parts])];
  });
  return Object.fromEntries(files);
}
