import * as z from 'zod';
import type { MetricVerdict } from '../../stats/compare.js';
import { bothSides, cell, flag, listOf, number, object, openEnum, status, text, texts } from './fields.js';
import { interval, metricIdentity } from './metric.js';
import { testIdentity, testResultSchema } from './test-result.js';
import { validationSchema } from './validation.js';

const change = object({
  ...testIdentity,
  change: z.enum(['broke', 'fixed', 'still-failing', 'flaky']),
  /** Why the test counts as broken, if it did not simply go from pass to fail. */
  reason: text.optional(),
  /** The titles of the findings that only the patched side has. */
  newFindings: texts,
  /** The status of each run. */
  runs: object({ base: z.array(status), patched: z.array(status) }),
});

const comparison = object({
  ...testIdentity,
  ...metricIdentity,
  ...bothSides.shape,
  /** The confidence interval of `patched` minus `base`, paired by round. Absent with too few rounds. */
  interval: interval.optional(),
  rounds: number,
  verdict: openEnum<MetricVerdict>(),
});

/** Commit ids are not abbreviated. */
const bisection = object({
  good: text,
  bad: text,
  /** The failure, or the change of a metric, that the bisection looked for. */
  sought: text,
  firstBad: text.optional(),
  /** The candidates for the first bad commit, newest first. There are several if commits had to be skipped. */
  suspects: texts,
  /** The commits in the order in which they were tested. */
  commits: listOf({ commit: text, subject: text, mark: z.enum(['good', 'bad', 'skip']), reason: text }),
});

const share = object({ all: number, ran: number });

const coverage = object({
  /** The lcov file, relative to the results folder. */
  lcov: text,
  /** `missed` holds the first and last line of each range that never ran. */
  files: listOf({ file: text, lines: number, hit: number, missed: z.array(z.tuple([number, number])) }).default([]),
  /** How many trials ended before their counters could be read. */
  uncounted: number,
  /** From `check`: how much of each module ran, and its handlers that never did. */
  modules: listOf({
    name: text,
    functions: share,
    lines: share,
    uncalled: listOf({ function: text, file: text, line: number, reason: text.optional() }),
  }).optional(),
  /** From `check`: the text of each file, and the numbers of its lines that ran and that did not. */
  sources: listOf({ file: text, text, ran: z.array(number), missed: z.array(number) }).optional(),
});

/** Version 1 of results.json. The types of the results are inferred from this schema. */
export const resultsSchema = object({
  version: z.literal(1),
  /** False if the run was cut short, so that some tests are missing. */
  complete: flag,
  started: z.iso.datetime({ offset: true }).default(new Date(0).toISOString()),
  durationMs: number.min(0).default(0),
  /** Why the run was cut short. */
  error: text.optional(),
  /** The values of `--fail-on`. */
  failOn: texts.optional(),
  /** The cells that the options or the matrix asked for, with every axis that they named. */
  cells: z.array(cell).optional(),
  /** Present with `--shard`. `digest` identifies the list of tests that was split. */
  shard: object({ index: z.int().min(1), count: z.int().max(1e6), digest: text.optional() })
    .refine(({ index, count }) => index <= count, 'its index is past its count')
    .optional(),
  /** How the tests differ between two sides. A test that passes on both has no entry. */
  changes: z.array(change).optional(),
  /** The medians of each metric on two sides. */
  comparisons: z.array(comparison).optional(),
  validation: validationSchema.optional(),
  bisection: bisection.optional(),
  /** From `report --base`: when the earlier run started, and notes on what could not be compared. */
  base: object({ started: text, notes: texts }).optional(),
  /** The line coverage of the run's modules. */
  coverage: coverage.optional(),
  tests: z.array(testResultSchema),
});
