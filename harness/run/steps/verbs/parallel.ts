import { workers } from '../../../agent/protocol.js';
import type { Verb } from '../../../spec/suite/steps.js';
import type { Action, StepContext, StepFailure } from '../../engine/action.js';
import { labelled, runSequence } from '../../engine/sequence.js';
import { contextOf, readThreads, type Thread, withThreads } from '../threads.js';

/**
 * Queues each thread's first requests behind a barrier, so that the threads start together without waiting for the
 * host.
 */
function race(threads: Thread[], context: StepContext): Promise<StepFailure | undefined> {
  const { session } = context;
  session.arrivals += threads.length + 1;
  const running = threads.map(async (thread) => {
    void session.agent.call(thread.worker, { op: 'arrive', ints: [session.arrivals] });
    const failed = await runSequence(
      thread.steps.map((step) => ({ step })),
      { ...contextOf(thread, context), sendAhead: true },
    );
    return failed && labelled(failed, `thread ${thread.name}`);
  });
  void session.agent.call(workers.router, { op: 'release' });
  // The first failure ends the step, since the other threads may wait for the failed one for ever.
  return new Promise((resolve, reject) => {
    const watched = running.map((thread) => thread.then((failed) => failed && resolve(failed)));
    Promise.all(watched).then(() => resolve(undefined), reject);
  });
}

export const parallel: Verb<Action> = (source) => {
  const threads = readThreads('parallel', source);
  return (
    threads && {
      summary: `run ${threads.map(({ name }) => name).join(', ')} in parallel`,
      children: threads.flatMap(({ steps }) => steps),
      perform: (context) => withThreads(threads, context, () => race(threads, context)),
    }
  );
};
