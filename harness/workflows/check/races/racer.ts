import { workers } from '../../../agent/protocol.js';
import type { StepContext } from '../../../run/engine/action.js';
import type { Schedule } from '../../../run/explore/schedules.js';
import { CodeMap } from '../../../run/probe/code-map.js';
import { betweenMarks, command, joinCommand, openProbe, planCommand, takeEvents } from '../../../run/probe/commands.js';
import { type Trace, traceOf } from '../../../run/probe/trace.js';
import { planOf } from '../../../run/steps/take-turns.js';
import { withThreads } from '../../../run/steps/threads.js';
import type { ProbedModule } from '../probes/probe.js';
import { frameOf, GuestCalls } from '../search/guest-calls.js';
import type { Pair } from './pairs.js';

const threads = ['a', 'b'].map((name, cpu) => ({ name, cpu, worker: workers.firstThread + cpu, steps: [] }));

/** Runs schedules of pairs back to back, on one load of a module. That is far faster than a trial for each. */
export class Racer {
  private constructor(
    readonly guest: GuestCalls,
    readonly map: CodeMap,
  ) {}

  static async use(context: StepContext, module: ProbedModule, work: (racer: Racer) => Promise<void>): Promise<void> {
    const racer = new Racer(new GuestCalls(context, module), await CodeMap.of(context.session.modules.symbols));
    await openProbe(context.session.agent, context.worker);
    await withThreads(threads, context, async () => void (await work(racer)));
  }

  /** A pair with one call shows what that call does alone. */
  async run(runs: { pair: Pair; schedule: Schedule }[]): Promise<Trace[]> {
    const { guest, map } = this;
    const turn = ({ calls }: Pair, actor: number): Buffer[] => [
      frameOf(joinCommand(actor)),
      ...calls.slice(actor, actor + 1).map((call) => guest.frame(call)),
      frameOf(command('end', actor)),
    ];
    const first = runs.flatMap(({ pair, schedule }) => [
      ...pair.before.map((call) => guest.frame(call)),
      frameOf(planCommand(planOf(schedule, map))),
      ...turn(pair, 0),
      frameOf(command('finish')),
      ...pair.after.map((call) => guest.frame(call)),
    ]);
    const batches = [first, runs.flatMap(({ pair }) => turn(pair, 1))];
    await Promise.all(threads.map(({ worker }, actor) => guest.run(batches[actor] as Buffer[], { worker })));
    return betweenMarks(await takeEvents(guest.context.session.agent)).map((events) => traceOf(events, map));
  }
}
