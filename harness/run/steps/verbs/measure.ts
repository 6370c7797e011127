import * as z from 'zod';
import { tail } from '../../../base/excerpt.js';
import { formatParams, formatSeries, type MetricSample, typedParams } from '../../../results/metric.js';
import { fillIn, readRows, type Variables } from '../../../spec/suite/rows.js';
import type { Verb } from '../../../spec/suite/steps.js';
import { child } from '../../../spec/yaml/document.js';
import { readLater } from '../../../spec/yaml/schema.js';
import { choice, integer } from '../../../spec/yaml/values.js';
import { type Span, whyImpossible } from '../../../stats/impossible.js';
import { type Action, failure, followedBy, type StepContext, type StepFailure } from '../../engine/action.js';
import { labelled } from '../../engine/sequence.js';
import { commandSchema, describeEnd, firstLine, guestCommand } from '../command.js';
import { estimators, type Measurements } from '../measure/measurements.js';
import { InvalidSample, parseSchema, readJsonLines, readMatches } from '../measure/reading.js';
import { figure, share, thresholdsSchema } from '../measure/threshold.js';

const bounds = z
  .strictObject({ min: figure.optional(), max: figure.optional() })
  .refine((it) => Object.keys(it).length > 0, 'is empty; give it a "min" or a "max"');

const schema = z.strictObject({
  run: commandSchema.optional(),
  parse: parseSchema.optional(),
  warmup: integer(0, 10_000).default(0),
  rounds: integer(1, 10_000).default(1),
  sweep: readLater,
  valid: z.record(z.string(), bounds).default({}),
  estimator: choice(estimators).default('median'),
  effect: share.optional(),
});

type MeasureOptions = z.output<typeof schema>;

/** One row of the sweep, and its command. */
interface SweepPoint {
  row: Variables;
  command?: string;
}

/** Returns the machine's uptime in nanoseconds. */
async function uptime(context: StepContext): Promise<number> {
  return Number.parseFloat((await context.session.agent.readText('/proc/uptime', context.worker)) ?? '') * 1e9;
}

/** Runs a command. Returns its stdout, or a failure if the command failed or its stdout was truncated. */
async function capture(command: string, context: StepContext): Promise<Buffer | StepFailure> {
  const { run, output } = guestCommand(command, context, { keptOnPass: 2048 });
  const { reply, failed } = await run();
  const { ret, extra } = reply;
  const ending = failed ?? (ret === 0n ? undefined : { message: describeEnd(Number(ret)) });
  if (ending) return followedBy(ending, output.tails());
  const stdout = output.printed(0);
  if (Number(extra[0]) === stdout.length) return stdout;
  return { message: `stdout was cut after ${stdout.length} of ${extra[0]} bytes; print fewer samples, in more rounds` };
}

/** Adds the sweep row's parameters to a sample. Throws if they conflict, or if the value is impossible. */
function checkSample(
  sample: MetricSample,
  place: number,
  row: Variables,
  { valid }: MeasureOptions,
  span: Span,
): MetricSample {
  const clash = Object.keys(row).find((name) => `${sample.params[name] ?? row[name]}` !== row[name]);
  if (clash) throw new InvalidSample(`${formatSeries(sample)} was printed where the sweep has ${clash}=${row[clash]}`);
  const whole = { ...sample, params: { ...typedParams(row), ...sample.params } };
  const why = whyImpossible(sample.value, sample.unit, valid[sample.metric] ?? {}, span);
  if (!why) return whole;
  const amount = `${sample.value} ${sample.unit}`.trimEnd();
  throw new InvalidSample(`sample ${place}, ${amount} for ${formatSeries(whole)}, is impossible: ${why}`);
}

/** Returns the samples from one run of the command or, without a command, from the test's kernel log so far. */
async function takeSamples(
  { row, command }: SweepPoint,
  options: MeasureOptions,
  context: StepContext,
): Promise<MetricSample[] | StepFailure> {
  const { agent } = context.session;
  const { parse } = options;
  const fromLog = parse?.from === 'log';
  if (fromLog) await agent.sync();
  const firstLine = command === undefined ? 0 : agent.log.lines.length;
  const from = await uptime(context);
  if (context.signal.aborted) return { message: 'given up' };
  const stdout = command === undefined ? Buffer.alloc(0) : await capture(command, context);
  if (!Buffer.isBuffer(stdout)) return stdout;
  const span = { from, to: await uptime(context) };
  if (fromLog) await agent.sync();
  const lines = fromLog ? agent.log.lines.slice(firstLine).map((line) => line.text) : undefined;
  const text = lines?.join('\n') ?? stdout.toString();
  try {
    const samples = parse ? readMatches(text, parse) : readJsonLines(text);
    if (samples.length > 0) return samples.map((sample, index) => checkSample(sample, index + 1, row, options, span));
  } catch (error) {
    if (error instanceof InvalidSample) return { message: error.message };
    throw error;
  }
  const where = fromLog ? 'the kernel log' : 'stdout';
  const lack = parse ? `nothing in ${where} matches /${parse.pattern.source}/` : 'stdout has no line of JSON';
  return { message: [`there is no sample: ${lack}`, ...tail(where, Buffer.from(text))].join('\n') };
}

/** Every round covers the whole sweep, so that drift in the machine's speed affects all points equally. */
async function takeRounds(
  points: SweepPoint[],
  options: MeasureOptions,
  measurements: Measurements,
  context: StepContext,
): Promise<StepFailure | undefined> {
  const { inTurn } = await import('../../../stats/compare.js');
  const { warmup, rounds } = options;
  for (let count = -warmup; count < rounds; count++) {
    const round = count < 0 ? undefined : measurements.nextRound(options);
    const name = count < 0 ? `warm-up ${count + warmup + 1} of ${warmup}` : `round ${count + 1} of ${rounds}`;
    for (const point of inTurn(points, round ?? 0)) {
      const label = [name, formatParams(point.row)].filter(Boolean).join(', ');
      context.session.record(label);
      const taken = await takeSamples(point, options, context);
      if (!Array.isArray(taken)) return labelled(taken, label);
      if (round === undefined) continue;
      for (const sample of taken) {
        const message = measurements.add(options, round, sample);
        if (message) return labelled({ message }, label);
      }
    }
  }
  return undefined;
}

/** Records a workload's samples, and checks them against thresholds. */
export const measure: Verb<Action> = (source) => {
  const { node, problems, budget } = source;
  const options = source.value(schema, ['sweep']);
  const expect = source.expect(() => ({ metrics: thresholdsSchema }));
  const sweep = child(node, 'sweep');
  const rows = sweep ? readRows(sweep, problems, budget, '"sweep"') : [{}];
  if (!options || !expect || !rows) return undefined;
  const { run, parse, warmup, rounds } = options;
  if (run === undefined && (parse?.from !== 'log' || warmup > 0 || rounds > 1))
    return problems.add(
      node.at,
      '"measure" needs a "run", unless it reads the kernel log once, with "parse: { from: log }"',
    );
  source.repeats((warmup + rounds) * rows.length);
  // `$$` is left alone: it belongs to the shell, or `for` has produced it from `$$$$`.
  const points = rows.map((row) => ({ row, command: run && fillIn(run, row, node.at, budget, '$$') }));
  if (sweep && new Set(points.map(({ command }) => command)).size < points.length)
    return problems.add(sweep.at, 'two rows of "sweep" make the same command; use its names in "run", as $NAME');

  return {
    summary: `measure ${firstLine(run ?? 'from the kernel log')}`,
    measures: true,
    async perform(context) {
      const { measurements, session } = context;
      if (!measurements) throw new Error('this test has nowhere to keep samples');
      const failed = await takeRounds(points, options, measurements, context);
      if (failed) return failed;
      // The statistics are imported late, so that other commands start faster.
      const { assess } = await import('../measure/assess.js');
      const { failures, notes } = assess(expect.metrics ?? [], measurements, options.effect);
      session.notes.push(...notes);
      const left = failures.length > 10 ? [`and ${failures.length - 10} more`] : [];
      return failure([...failures.slice(0, 10), ...left].join('\n') || undefined, { kind: 'bound' });
    },
  };
};
