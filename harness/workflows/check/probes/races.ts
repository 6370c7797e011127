import { type Role, roleOf } from '../../../build/modules/instrument/roles.js';
import type { ProbeResult, ProbeRun } from '../prober.js';
import { lastOf, type TracedCall } from '../races/pairs.js';
import { pairsName } from '../races/races.js';
import { programProbe } from '../search/confirm.js';
import { callsOf, leftOpen, normalized, readable } from '../search/program.js';
import { callKey, interleaved, type ProbeCall } from './calls.js';
import { binding, boundDrivers } from './drivers.js';
import { type LateProbe, type ProbedModule, type ProbeKind, probe } from './probe.js';
import { plainUse, threads } from './sequences.js';

const arming: (Role | undefined)[] = ['arm', 'raise', 'queue', 'queueDelayed'];

const startsCallbacks = (name: string): boolean => arming.includes(roleOf(name)) || name.startsWith('kthread_create');

const arms = ({ trace }: TracedCall): boolean => trace.accesses.some(({ role }) => arming.includes(role));

/** Whether a race failed only because one of its threads never entered the module. */
const wasIdle = ({ finished: { result } }: ProbeRun): boolean =>
  result.failures?.every(({ kind, phase }) => kind === 'unchecked' && phase === undefined) ?? false;

/** Runs a race with the callbacks. It is left out of the report if none of them ran. */
async function raceCallbacks(
  name: string,
  module: ProbedModule,
  { before = [], thread }: { before?: ProbeCall[]; thread: ProbeCall[] },
): Promise<ProbeResult | undefined> {
  if (thread.length === 0) return undefined;
  const race = interleaved({ a: thread, b: 'background' }, module.effort.trials);
  const run = await module.run(programProbe(name, module, [...before, race]));
  return wasIdle(run) ? undefined : { runs: [run], complete: true };
}

/** Races the module's timers, work and threads against its unload, against its calls, and against a call's own close. */
function callbackProbes(module: ProbedModule, calls: () => Promise<TracedCall[]>): LateProbe[] {
  const unload: ProbeCall[] = module.unloads ? [{ verb: 'unload', value: module.name }] : [];
  const hasCallbacks = [...module.symbols].some(startsCallbacks);
  const late = (name: string, steps: () => Promise<Parameters<typeof raceCallbacks>[2]>): LateProbe => ({
    name,
    expand: async () => (hasCallbacks ? raceCallbacks(name, module, await steps()) : undefined),
  });
  const afterArming = async (index: number): ReturnType<Parameters<typeof late>[1]> => {
    const all = await calls();
    const starter = [...new Map(all.filter(arms).map((it) => [callKey(lastOf(it.program)), it])).values()][index];
    if (!starter) return { thread: [] };
    const others = all.filter((it) => it !== starter).map(({ program }) => lastOf(program));
    const using = others
      .filter(({ node, verb }) => node === lastOf(starter.program).node && verb !== 'close')
      .slice(0, 2);
    const whole = normalized([...starter.program, ...using]);
    const start = starter.program.length - 1;
    return {
      before: whole.slice(0, start).map(readable),
      thread: [...whole.slice(start).map(readable), ...leftOpen(whole), ...unload],
    };
  };
  return [
    late('race the unload against the callbacks', async () => ({ thread: unload })),
    late('race calls against the callbacks', async () => {
      const all = await calls();
      return { thread: all.some(arms) ? [] : callsOf(all.slice(0, 4).map(({ program }) => program)) };
    }),
    late('race a call and its close against its callbacks', () => afterArming(0)),
    late('race a second call and its close against its callbacks', () => afterArming(1)),
  ];
}

/** Searches the schedules of what may run at once. Where that needs a build that the kernel cannot take, two CPUs race. */
export const raceProbes: ProbeKind = {
  stage: 2,
  probes(module, barred) {
    const nodes = module.nodes.filter(({ type }) => type !== 'parameter').slice(0, 32);
    const unbinds = boundDrivers(module).flatMap((driver): LateProbe[] => {
      const [open, write] = binding(driver, 'unbind') as [ProbeCall, ProbeCall];
      const use = nodes
        .slice(0, 4)
        .flatMap(plainUse)
        .filter((call) => !barred.has(callKey(call)));
      const race = interleaved({ a: [write], b: use }, module.effort.trials);
      const name = `race the unbind of ${driver.name} against calls`;
      async function expand(): Promise<ProbeResult | string> {
        const run = await module.run(probe(name, module, nodes, [open, race]));
        return wasIdle(run)
          ? 'the unbind or the calls run no code of the module'
          : { runs: [run], complete: !run.stoppedAt };
      }
      return use.length > 0 ? [{ name, expand }] : [];
    });
    // KCSAN sees a race only if the two threads really overlap.
    const overlapping = nodes.map((node) =>
      probe(`use ${node.path} from two threads`, module, [node], threads(node, barred)),
    );
    const pairs: LateProbe = { name: pairsName, expand: async () => (await module.raced(barred)).result };
    if (!module.canInstrument) return [...overlapping, pairs];
    const callbacks = callbackProbes(module, async () => (await module.raced(barred)).calls);
    return [...(module.hasKcsan ? overlapping : []), pairs, ...callbacks, ...unbinds];
  },
};
