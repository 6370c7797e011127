import * as z from 'zod';
import { tail } from '../../../base/excerpt.js';
import { formatParams, formatSeries, type Sample, typedParams } from '../../../results/metric.js';
import { fillIn, type Row, readRows } from '../../../spec/suite/rows.js';
import type { Verb } from '../../../spec/suite/steps.js';
import { child } from '../../../spec/yaml/document.js';
import { readLater } from '../../../spec/yaml/schema.js';
import { choice, integer } from '../../../spec/yaml/values.js';
import { type Span, whyImpossible } from '../../../stats/impossible.js';
import { type Action, failure, followedBy, type StepContext, type StepFailure } from '../../engine/action.js';
import { labelled } from '../../engine/sequence.js';
import { describeEnd, firstLine, guestCommand } from '../command.js';
import { shellLine } from '../run.js';
import { estimators, type Measurements } from './measurements.js';
import { parseSchema, readJsonLines, readMatches, Unreadable } from './reading.js';
import { figure, share, thresholdsSchema } from './threshold.js';

const bounds = z
  .strictObject({ min: figure.optional(), max: figure.optional() })
  .refine((it) => Object.keys(it).length > 0, 'is empty; give it a "min" or a "max"');

const schema = z.strictObject({
  run: shellLine.optional(),
  parse: parseSchema.optional(),
  warmup: integer(0, 10_000).default(0),
  rounds: integer(1, 10_000).default(1),
  sweep: readLater,
  valid: z.record(z.string(), bounds).default({}),
  estimator: choice(estimators).default('median'),
  effect: share.optional(),
});

type Plan = z.output<typeof schema>;

/** One row of the sweep, and its command. */
interface Point {
  row: Row;
  command?: string;
}

/** In nanoseconds, by the machine's own clock. */
async function uptime({ session, lane }: StepContext): Promise<number> {
  return Number.parseFloat((await session.agent.readText('/proc/uptime', lane)) ?? '') * 1e9;
}

/** Runs a command, and returns its stdout if that is whole and the command ended well. */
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

/** Gives a sample the parameters of its row, or says why it cannot be true. */
function vet(sample: Sample, place: number, row: Row, { valid }: Plan, span: Span): Sample {
  const clash = Object.keys(row).find((name) => `${sample.params[name] ?? row[name]}` !== row[name]);
  if (clash) throw new Unreadable(`${formatSeries(sample)} was printed where the sweep has ${clash}=${row[clash]}`);
  const whole = { ...sample, params: { ...typedParams(row), ...sample.params } };
  const why = whyImpossible(sample.value, sample.unit, valid[sample.metric] ?? {}, span);
  if (!why) return whole;
  const amount = `${sample.value} ${sample.unit}`.trimEnd();
  throw new Unreadable(`sample ${place}, ${amount} for ${formatSeries(whole)}, is impossible: ${why}`);
}

/** The samples of one run of the command; without one, those in the test's kernel log so far. */
async function take({ row, command }: Point, plan: Plan, context: StepContext): Promise<Sample[] | StepFailure> {
  const { agent } = context.session;
  const { parse } = plan;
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
    if (samples.length > 0) return samples.map((sample, index) => vet(sample, index + 1, row, plan, span));
  } catch (error) {
    if (error instanceof Unreadable) return { message: error.message };
    throw error;
  }
  const where = fromLog ? 'the kernel log' : 'stdout';
  const lack = parse ? `nothing in ${where} matches /${parse.pattern.source}/` : 'stdout has no line of JSON';
  return { message: [`there is no sample: ${lack}`, ...tail(where, Buffer.from(text))].join('\n') };
}

/** Every round goes through the whole sweep, so that a drift of the machine reaches all its points alike. */
async function takeRounds(
  points: Point[],
  plan: Plan,
  measurements: Measurements,
  context: StepContext,
): Promise<StepFailure | undefined> {
  const { inTurn } = await import('../../../stats/compare.js');
  const { warmup, rounds } = plan;
  for (let count = -warmup; count < rounds; count++) {
    const round = count < 0 ? undefined : measurements.nextRound(plan);
    const name = count < 0 ? `warm-up ${count + warmup + 1} of ${warmup}` : `round ${count + 1} of ${rounds}`;
    for (const point of inTurn(points, round ?? 0)) {
      const label = [name, formatParams(point.row)].filter(Boolean).join(', ');
      context.session.record(label);
      const taken = await take(point, plan, context);
      if (!Array.isArray(taken)) return labelled(taken, label);
      if (round === undefined) continue;
      for (const sample of taken) {
        const message = measurements.add(plan, round, sample);
        if (message) return labelled({ message }, label);
      }
    }
  }
  return undefined;
}

/** `measure: { run, ... }`: keeps a workload's samples, and holds them against thresholds. */
export const measure: Verb<Action> = (source) => {
  const { node, problems, budget } = source;
  const plan = source.value(schema, ['sweep']);
  const expect = source.expect(() => ({ metrics: thresholdsSchema }));
  const sweep = child(node, 'sweep');
  const rows = sweep ? readRows(sweep, problems, budget, '"sweep"') : [{}];
  if (!plan || !expect || !rows) return undefined;
  const { run, parse, warmup, rounds } = plan;
  if (run === undefined && (parse?.from !== 'log' || warmup > 0 || rounds > 1))
    return problems.add(
      node.at,
      '"measure" needs a "run", unless it reads the kernel log once, with "parse: { from: log }"',
    );
  source.repeats((warmup + rounds) * rows.length);
  // `$$` is passed over: it is the shell's, or what a `for` has made of `$$$$`.
  const points = rows.map((row) => ({ row, command: run && fillIn(run, row, node.at, budget, '$$') }));
  if (sweep && new Set(points.map(({ command }) => command)).size < points.length)
    return problems.add(sweep.at, 'two rows of "sweep" make the same command; use its names in "run", as $NAME');

  return {
    summary: `measure ${firstLine(run ?? 'from the kernel log')}`,
    measures: true,
    async perform(context) {
      const { measurements, session } = context;
      if (!measurements) throw new Error('this test has nowhere to keep samples');
      const failed = await takeRounds(points, plan, measurements, context);
      if (failed) return failed;
      // The statistics are loaded late, to keep them out of every other command's start.
      const { assess } = await import('./assess.js');
      const { failures, notes } = assess(expect.metrics ?? [], measurements, plan.effect);
      session.notes.push(...notes);
      const left = failures.length > 10 ? [`and ${failures.length - 10} more`] : [];
      return failure([...failures.slice(0, 10), ...left].join('\n') || undefined, { kind: 'bound' });
    },
  };
};
