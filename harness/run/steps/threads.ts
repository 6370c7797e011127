import * as z from 'zod';
import { workers } from '../../agent/protocol.js';
import { mustSucceed } from '../../agent/side-process.js';
import type { Step, StepSource } from '../../spec/suite/steps.js';
import { child, type MapEntry } from '../../spec/yaml/document.js';
import { readLater, validateNode } from '../../spec/yaml/schema.js';
import { boolean, integer } from '../../spec/yaml/values.js';
import type { Action, StepContext, StepFailure } from '../engine/action.js';

// The shared parts of `parallel` and `interleave`.

export interface Thread {
  name: string;
  worker: number;
  steps: Step<Action>[];
  cpu?: number;
  process?: boolean;
}

const maxThreads = workers.count - workers.firstThread;
export const threadSchema = z.strictObject({
  steps: readLater,
  cpu: integer(0, 1023).optional(),
  process: boolean.optional(),
});

function readThread(
  name: string,
  { keyAt, value }: MapEntry,
  source: StepSource<Action>,
): Omit<Thread, 'worker'> | undefined {
  const { problems, scope } = source;
  if (!/^[^\s,]+$/.test(name)) problems.add(keyAt, "a thread's name has no spaces or commas");
  const options = value.kind === 'map' ? validateNode(threadSchema, value, `"${name}"`, problems, ['steps']) : {};
  const steps = source.steps(value.kind === 'map' ? child(value, 'steps') : value);
  if (options?.cpu !== undefined && options.cpu >= scope.cpus) {
    return problems.add(
      child(value, 'cpu')?.at ?? keyAt,
      `the guest has CPUs 0 to ${scope.cpus - 1}; raise "vm: { cpus }"`,
    );
  }
  return options && steps && { name, steps, cpu: options.cpu, process: options.process };
}

/** Reads a map of threads by name. The entry called `except` is left to the caller. */
export function readThreads(verb: string, source: StepSource<Action>, except?: string): Thread[] | undefined {
  const { node, scope, problems } = source;
  if (node.kind !== 'map' || node.entries.size < 2 || node.entries.size > maxThreads) {
    return problems.add(node.at, `"${verb}" must be a map of 2 to ${maxThreads} threads, each a name with its steps`);
  }
  const outer = scope.inside.find((it) => it !== 'repeat');
  if (outer)
    return problems.add(node.at, `"${verb}" cannot stand inside "${outer}"; add its threads to the outer step`);
  const threads = [...node.entries]
    .filter(([name]) => name !== except)
    .map(([name, entry]) => readThread(name, entry, source));
  if (!threads.every((thread) => thread !== undefined)) return undefined;
  return threads.map((thread, index) => ({ ...thread, worker: workers.firstThread + index }));
}

/** The context for a thread's steps. */
export function contextOf({ name, worker }: Thread, context: StepContext): StepContext {
  return { ...context, worker: worker, thread: name };
}

/** Starts the threads, runs `work`, and ends them. After a failure a thread may be stuck, so teardown ends them. */
export async function withThreads(
  threads: Thread[],
  { session, worker: parent }: StepContext,
  work: () => Promise<StepFailure | undefined>,
): Promise<StepFailure | undefined> {
  const { agent } = session;
  for (const { name, worker, cpu, process = false } of threads) {
    // These calls throw, because a step failure would count as one of the failing orders that an interleave expects.
    await mustSucceed(`start thread ${name}`, agent.call(parent, { op: 'spawn', ints: [worker, process] }));
    const ready = agent.call(worker, cpu === undefined ? { op: 'arrive', ints: [0] } : { op: 'pin', ints: [cpu] });
    await mustSucceed(`pin thread ${name} to CPU ${cpu}`, ready);
  }
  const failed = await work();
  if (!failed) await Promise.all(threads.map(({ worker }) => agent.call(worker, { op: 'leave' })));
  return failed;
}
