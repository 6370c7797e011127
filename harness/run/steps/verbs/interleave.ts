import * as z from 'zod';
import { UsageError } from '../../../base/errors.js';
import { printable } from '../../../base/printable.js';
import { failureLines } from '../../../results/failures.js';
import type { Matcher } from '../../../spec/suite/matcher.js';
import type { Step, StepSource, Verb } from '../../../spec/suite/steps.js';
import { child, type MapEntry } from '../../../spec/yaml/document.js';
import { forms, validateNode } from '../../../spec/yaml/schema.js';
import { choice, duration } from '../../../spec/yaml/values.js';
import {
  type Action,
  allSteps,
  type Exploration,
  type ExploreOptions,
  followedBy,
  type StepContext,
  type StepFailure,
} from '../../engine/action.js';
import { labelled, runStep } from '../../engine/sequence.js';
import { chooseOrders, countOrders } from '../../explore/orders.js';
import { untilEndedOrBlocked } from '../blocking.js';
import { mismatch } from '../match.js';
import { takeTurns } from '../take-turns.js';
import { contextOf, readThreads, type Thread, withThreads } from '../threads.js';

const mostOrders = 120;

/** One step's turn, as the table of an order shows it. */
interface Turn {
  thread: Thread;
  step: Step<Action>;
  remark: string;
}

async function table(threads: Thread[], turns: Turn[]): Promise<string[]> {
  // The table's library is loaded late, to keep `lint` fast.
  const { textTable } = await import('../../../base/text-table.js');
  const label = ({ step }: Turn): string => (step.name ?? step.action.summary).slice(0, 36);
  const rows = turns.map((turn, index) => [
    `${index + 1}`.padStart(3),
    ...threads.map((thread) => (thread === turn.thread ? printable(label(turn)) : '')),
    printable(turn.remark),
  ]);
  return textTable([['', ...threads.map(({ name }) => name), ''], ...rows], { separator: ' | ' });
}

/** Runs one order. A thread whose step blocks misses its turns, and takes them as soon as that step returns. */
async function runOrder(threads: Thread[], order: Thread[], context: StepContext): Promise<StepFailure | undefined> {
  const turns: Turn[] = [];
  const waiting = [...order];
  const blocked = new Map<Thread, { turn: Turn; running: Promise<StepFailure | undefined>; mark?: string }>();

  /** Checks every running step, and starts over when one ends, because that step may have woken another. */
  async function settle(): Promise<StepFailure | undefined> {
    for (const [thread, step] of [...blocked].reverse()) {
      step.mark = await untilEndedOrBlocked(step.running, contextOf(thread, context), step.mark);
      if (step.mark !== undefined) {
        step.turn.remark = 'blocks';
        continue;
      }
      blocked.delete(thread);
      const failed = await step.running;
      const after = step.turn.remark && `blocks until ${turns.length}`;
      step.turn.remark = [after, failed?.message.split('\n')[0]].filter(Boolean).join('; ') || 'ok';
      return failed ? labelled(failed, `thread ${thread.name}`) : settle();
    }
    return undefined;
  }

  while (waiting.length > 0 || blocked.size > 0) {
    const next = waiting.findIndex((thread) => !blocked.has(thread));
    if (next < 0) {
      // Every thread is blocked, so only a timer can wake one. If none does, the test's timeout diagnoses them.
      await Promise.race([...blocked.values()].map(({ running }) => running));
    } else {
      const [thread] = waiting.splice(next, 1) as [Thread];
      const step = thread.steps[turns.filter((turn) => turn.thread === thread).length] as Step<Action>;
      const turn = { thread, step, remark: '' };
      turns.push(turn);
      blocked.set(thread, { turn, running: runStep(step, contextOf(thread, context)) });
    }
    const failed = await settle();
    if (failed) return followedBy(failed, await table(threads, turns));
  }
  context.session.epilogue = await table(threads, turns);
  return undefined;
}

function replay(threads: Thread[], order: string): Exploration {
  const names = order.split(',').map((name) => name.trim());
  const each = threads.flatMap(({ name, steps }) => steps.map(() => name));
  if (names.toSorted().join() !== each.toSorted().join()) {
    throw new UsageError(`--order must name each thread once for each of its steps, as in ${each.join()}`);
  }
  return {
    variants: [names.join()],
    conclude: async ([failure]) => failure && { failure, replay: ['--order', names.join()] },
  };
}

function explore(threads: Thread[], failing: Matcher, { seed, order }: ExploreOptions): Exploration {
  if (order !== undefined) return replay(threads, order);
  const lengths = threads.map(({ steps }) => steps.length);
  const variants = chooseOrders(lengths, mostOrders, seed).map((turns) =>
    turns.map((index) => threads[index]?.name).join(),
  );
  const sampled = countOrders(lengths) > variants.length;
  return {
    variants,
    note: sampled ? `ran ${variants.length} of ${countOrders(lengths)} orders, sampled with --seed ${seed}` : undefined,
    async conclude(failed, vars) {
      const why = await mismatch(failing, BigInt(failed.length), vars);
      if (why === undefined) return undefined;
      const [first] = failed;
      const text = `${failed.length} of ${variants.length} orders fail: "failing" ${why}`;
      const [head, ...rest] = first ? failureLines([{ ...first, variant: undefined }]) : [];
      return {
        failure: { kind: 'orders', text, detail: first && [`the first is ${first.variant}, at ${head}`, ...rest] },
        replay: first?.variant ? ['--order', first.variant] : sampled ? ['--seed', `${seed}`] : [],
      };
    },
  };
}

const [defaultSchedules, defaultBackgroundMs] = [300, 1000];

/** A thread that stands for the modules' own callbacks. It may say how long they are awaited. */
export const backgroundSchema = forms<number>({
  string: choice(['background']).transform(() => defaultBackgroundMs),
  object: z.strictObject({ background: duration }).transform(({ background }) => Math.ceil(background)),
});

function findBackground({ node }: StepSource<Action>): [string, MapEntry] | undefined {
  const entries = node.kind === 'map' ? [...node.entries] : [];
  return entries.findLast(
    ([, { value }]) => (value.kind === 'text' && value.text === 'background') || child(value, 'background'),
  );
}

/** The parts of the action for `at: accesses`, or undefined after a mistake. */
function raceOf(
  source: StepSource<Action>,
  given: Thread[],
  failing?: Matcher,
): Pick<Action, 'race' | 'perform'> | undefined {
  const { node, scope, problems, switches } = source;
  const [name, entry] = findBackground(source) ?? [];
  const names = [...given.map((thread) => thread.name), ...(name ? [name] : [])];
  if (names.length !== 2) return problems.add(node.at, '"at: accesses" takes two threads');
  if (scope.cpus < 2 || given.some(({ cpu }) => cpu !== undefined))
    return problems.add(node.at, '"at: accesses" needs two CPUs, and gives each thread one itself');
  const load = allSteps(given.flatMap(({ steps }) => steps)).find(({ action }) => action.summary.startsWith('load '));
  if (load) return problems.add(load.at, 'a module has no switch points until it is loaded; load it before this step');
  const backgroundMs = entry && validateNode(backgroundSchema, entry.value, `"${name}"`, problems);
  const threads = given.map((thread, cpu) => ({ ...thread, cpu }));
  return {
    race: { names, hasBackground: name !== undefined, budget: switches?.schedules ?? defaultSchedules, failing },
    perform: (context) => takeTurns(threads, { names, backgroundMs }, context),
  };
}

/** `interleave: { NAME: STEPS, ... }`: every order of the threads' steps, or every schedule of their accesses. */
export const interleave: Verb<Action> = (source) => {
  const { scope, problems, node, switches } = source;
  const [background] = findBackground(source) ?? [];
  const threads = readThreads('interleave', source, background);
  if (switches?.at !== 'accesses' && (background ?? switches?.schedules) !== undefined)
    return problems.add(
      node.at,
      `"${background ? 'background' : 'schedules'}" needs "at: accesses" beside "interleave"`,
    );
  const expect = source.expect(() => ({ failing: source.matchers.integer }));
  if (scope.inside.includes('repeat') || scope.earlier.includes('interleave')) {
    return problems.add(
      node.at,
      'a test has one "interleave", at its top level, since each order runs the whole test afresh',
    );
  }
  if (!threads || !expect) return undefined;
  const children = threads.flatMap(({ steps }) => steps);
  const waitsOnHost = allSteps(children).find((step) => step.action.hostOnly);
  if (waitsOnHost)
    return problems.add(
      waitsOnHost.at,
      'this step makes no system call, so it has no turn in an "interleave"; put it after',
    );
  const summary = `interleave ${[...threads.map(({ name }) => name), ...(background ? [background] : [])].join(', ')}`;
  const matchers = [expect.failing];
  if (switches?.at === 'accesses') {
    const race = raceOf(source, threads, expect.failing);
    return race && { summary, children, uses: { matchers, instrumentation: 'accesses' }, ...race };
  }
  return {
    summary,
    children,
    uses: { matchers },
    explore: (options) => explore(threads, expect.failing ?? { equals: 0n }, options),
    perform(context) {
      const order = (context.variant ?? '')
        .split(',')
        .map((name) => threads.find((thread) => thread.name === name) as Thread);
      return withThreads(threads, context, () => runOrder(threads, order, context));
    },
  };
};
