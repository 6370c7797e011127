import * as z from 'zod';
import { axes } from '../spec/project/cell.js';
import { clocks } from '../spec/suite/clock.js';

// What a stored results.json must hold for every format to be made of it. Keys that a later release adds are kept.

const [text, number, flag] = [z.string(), z.number(), z.boolean()];
const texts = z.array(text);
const some = <Shape extends z.ZodRawShape>(shape: Shape) => z.looseObject(shape).partial();
const listOf = <Shape extends z.ZodRawShape>(shape: Shape) => z.array(z.looseObject(shape));

const cell = some(Object.fromEntries(axes.map((axis) => [axis, text])));
const status = z.enum(['pass', 'fail', 'skip', 'error']);
const interval = z.tuple([number, number]).optional();
const place = { file: text.optional(), line: number.optional() };
const whichTest = { id: text, suite: text, name: text, cell: cell.optional() };
const sides = { base: number, patched: number };

const series = {
  metric: text,
  params: z.record(text, z.union([text, number, flag])),
  unit: text,
  clock: z.enum(clocks),
  rehearsal: flag,
  better: z.enum(['lower', 'higher']),
};

const metric = z
  .looseObject({
    ...series,
    ...{ median: number, mad: number, min: number, max: number },
    ...{ p5: number, p25: number, p75: number, p95: number, p99: number },
    interval,
    effect: number.optional(),
    twoSigma: z.looseObject({ mean: number, dropped: number }).optional(),
    samplesPerRound: z.array(z.int().min(0)),
    samples: z.array(number).min(1),
  })
  .refine(
    ({ samplesPerRound, samples }) => samplesPerRound.reduce((sum, count) => sum + count, 0) === samples.length,
    'its samplesPerRound do not add up to its samples',
  );

const finding = z.looseObject({
  kind: text,
  title: text,
  report: text,
  ...place,
  path: text.optional(),
  source: text.optional(),
  unplaced: text.optional(),
  stack: listOf({ function: text, module: text.optional(), ...place }).default([]),
  step: z.union([number, text]),
  excused: text.optional(),
  count: number.default(1),
});

const failedStep = z.looseObject({ name: text, ...place });

const failure = some({
  phase: z.union([number, text]),
  step: failedStep,
  within: texts,
  alongside: z.array(failedStep),
  variant: text,
  fault: z.looseObject({ series: text, nth: number }),
  errno: text,
  module: text,
  finding: z.int().min(0),
  source: z.looseObject({ file: text, line: number }),
  detail: texts,
}).extend({ kind: text, text });

const test = z.looseObject({
  ...whichTest,
  side: z.enum(['base', 'patched']).optional(),
  file: text.default(''),
  line: number.default(0),
  status,
  failures: z.array(failure).optional(),
  message: text.optional(),
  notes: texts.default([]),
  codedNotes: listOf({ code: text, text }).optional(),
  durationMs: number.default(0),
  kernel: some({ commit: text, profile: text, arch: text, lacks: texts })
    .extend({ release: text, source: text, toolchain: text })
    .optional(),
  target: some({ accel: text, processor: text, cmdline: text, quiet: listOf({ name: text, held: flag, detail: text }) })
    .extend({ name: text, virtual: flag })
    .optional(),
  detectors: texts.default([]),
  findings: z.array(finding).default([]),
  metrics: z.array(metric).default([]),
  cases: listOf({ path: texts, status: status.exclude(['error']), message: text.optional() }).optional(),
  plots: texts.optional(),
  collected: texts.optional(),
  log: text.optional(),
  again: text.optional(),
});

const validation = z.looseObject({
  title: text,
  patches: listOf({
    subject: text,
    file: text,
    checkpatch: listOf({ level: text, type: text, message: text, ...place }).optional(),
    status: status.extract(['pass', 'fail']).optional(),
    message: text.optional(),
  }),
  builds: listOf({
    cell: cell.optional(),
    profile: text.optional(),
    toolchain: text,
    text: z.looseObject(sides),
    image: z.looseObject({ ...sides, name: text }),
    functions: listOf({ ...sides, name: text }),
    warnings: listOf({ ...place, file: text, message: text }),
    uncompiled: texts,
    remedies: z.record(text, text).optional(),
    reached: flag.optional(),
  }),
  notes: texts,
  kernrig: text,
  host: text,
});

/** Version 1 of results.json. */
export const resultsSchema = z.looseObject({
  version: z.literal(1),
  complete: flag,
  started: z.iso.datetime({ offset: true }).default(new Date(0).toISOString()),
  durationMs: number.min(0).default(0),
  error: text.optional(),
  failOn: texts.optional(),
  cells: z.array(cell).optional(),
  shard: z
    .looseObject({ index: z.int().min(1), count: z.int().max(1e6), digest: text.optional() })
    .refine(({ index, count }) => index <= count, 'its index is past its count')
    .optional(),
  changes: listOf({
    ...whichTest,
    change: z.enum(['broke', 'fixed', 'still-failing', 'flaky']),
    reason: text.optional(),
    newFindings: texts,
    runs: z.looseObject({ base: z.array(status), patched: z.array(status) }),
  }).optional(),
  comparisons: listOf({ ...whichTest, ...series, ...sides, interval, rounds: number, verdict: text }).optional(),
  validation: validation.optional(),
  bisection: z
    .looseObject({
      good: text,
      bad: text,
      sought: text,
      firstBad: text.optional(),
      suspects: texts,
      commits: listOf({ commit: text, subject: text, mark: z.enum(['good', 'bad', 'skip']), reason: text }),
    })
    .optional(),
  base: z.looseObject({ started: text, notes: texts }).optional(),
  coverage: z.looseObject({ lcov: text, uncounted: number }).optional(),
  tests: z.array(test),
});
