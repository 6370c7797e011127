import { stringify } from 'csv-stringify/sync';
import { printable } from '../../base/printable.js';
import type { Metric } from '../../results/metric.js';
import type { TestResult } from '../../results/results.js';
import { cellName } from '../../spec/project/cell.js';

type CsvValue = string | number | boolean | undefined;

/** A spreadsheet evaluates a cell that starts like a formula, even after spaces. A leading apostrophe prevents that. */
const asText = (text: string): string => printable(text).replace(/^(?=[\t\n]|\s*[=+\-@＝＋－＠])/, "'");

/** Text is always quoted, so that a program that splits at semicolons does not break it into cells. */
const format = (rows: CsvValue[][]): string =>
  stringify(rows, { quoted_string: true, cast: { string: asText, boolean: String } });

const traits = ['unit', 'better', 'clock', 'rehearsal'] as const;
const figures = ['min', 'p5', 'p25', 'p75', 'p95', 'p99', 'max', 'mad'] as const;

const tables: Record<string, { head: string[]; rows(metric: Metric): CsvValue[][] }> = {
  'metrics.csv': {
    head: ['median', 'low', 'high', ...figures, 'twoSigmaMean', 'rounds', 'sampleCount'],
    rows(it) {
      const [low, high] = it.interval ?? [];
      const counts = [it.samplesPerRound.length, it.samples.length];
      return [[it.median, low, high, ...figures.map((name) => it[name]), it.twoSigma?.mean, ...counts]];
    },
  },
  'samples.csv': {
    head: ['round', 'value'],
    rows: ({ samplesPerRound, samples }) =>
      samplesPerRound
        .flatMap((count, round) => Array<number>(count).fill(round + 1))
        .map((round, at) => [round, samples[at]]),
  },
};

/** If there are metrics, returns metrics.csv with a row per series and samples.csv with a row per sample. */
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
