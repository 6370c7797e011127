import { mustSucceed } from '../../agent/side-process.js';
import { UsageError } from '../../base/errors.js';
import { within } from '../../host/deadline.js';
import type { StepContext, StepFailure } from '../engine/action.js';
import { labelled, runSequence } from '../engine/sequence.js';
import { parseSchedule, type Schedule } from '../explore/schedules.js';
import { CodeMap } from '../probe/code-map.js';
import { command, joinCommand, openProbe, type Plan, planCommand } from '../probe/commands.js';
import { contextOf, type Thread, withThreads } from './threads.js';

// Runs the threads of an `interleave` with `at: accesses` in one schedule. guest/probe/points.c makes the switches.

/** No more steps than this are sent before the first is answered. */
const mostSentAhead = 64;
/** After a wrong answer, the other thread gets this long to complete the trace. It may wait for the failed one. */
const lingerMs = 1000;

/** Gives a schedule the addresses of the modules as they are loaded now. */
export function planOf({ first, switches }: Schedule, map: CodeMap): Plan {
  const addressed = switches.map(({ site, nth }) => {
    const address = map.addressOf(site);
    if (address === undefined)
      throw new UsageError(`--order names ${site}, which is not in the modules; after an edit, search without --order`);
    return { site: address, nth };
  });
  return { first, switches: addressed };
}

async function runThread(thread: Thread, actor: number, context: StepContext): Promise<StepFailure | undefined> {
  const { agent } = context.session;
  const { steps, worker, name } = thread;
  const patient = steps.length > mostSentAhead || !steps.every(({ action }) => action.immediate);
  void agent.call(worker, joinCommand(actor, patient));
  const running = runSequence(
    steps.map((step) => ({ step })),
    { ...contextOf(thread, context), sendAhead: true },
  );
  const end = (): Promise<unknown> => agent.call(worker, command('end', actor));
  const ended = patient ? running.then(end) : end();
  const [failed] = await Promise.all([running, ended]);
  return failed && labelled(failed, `thread ${name}`);
}

/** `threads` has one thread if the other is the background, which is then awaited for `backgroundMs`. */
export async function takeTurns(
  threads: Thread[],
  { names, backgroundMs }: { names: string[]; backgroundMs?: number },
  context: StepContext,
): Promise<StepFailure | undefined> {
  const { session, worker, variant = '' } = context;
  const { agent } = session;
  const plan = planOf(parseSchedule(variant, names) as Schedule, await CodeMap.of(session.modules.symbols));
  await openProbe(agent, worker);
  return withThreads(threads, context, async () => {
    const running = threads.map((thread, actor) => runThread(thread, actor, context));
    // The plan starts the threads, whose requests have all been sent by now.
    const planned = mustSucceed('plan the schedule', agent.call(worker, planCommand({ ...plan, backgroundMs })));
    const all = Promise.all([planned, ...running]).then(() => undefined);
    const failed = await Promise.race([all, ...running.map(async (thread) => (await thread) ?? all)]);
    if (failed) await within(lingerMs, all);
    else await agent.call(worker, command('finish'));
    return failed;
  });
}
