import { counted } from '../../base/counted.js';
import { Memo } from '../../base/memo.js';
import { findCalls } from '../../findings/source/binutils.js';
import { isSampled } from '../../results/finding-identity.js';
import type { SuiteModule } from '../../run/engine/guest-modules.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import { defectsOf } from './defects.js';
import { type ModuleNode, representativeNodes, watchNodes } from './nodes.js';
import { barredCalls, type ProbeResult, runPastCrashes } from './past-crashes.js';
import type { CallHook, Prober } from './prober.js';
import { callKey, dropCalls, type ProbeCall } from './probes/calls.js';
import { probeKinds } from './probes/kinds.js';
import { loadProbe } from './probes/module.js';
import type { Barred, ProbedModule, ProbeKind } from './probes/probe.js';

/** A module that is built and ready to be probed. */
export interface ModuleToProbe {
  module: SuiteModule;
  /** All modules that the prober's suite builds. */
  others: readonly SuiteModule[];
  prober: Prober;
  params: ModuleParams;
  /** The detector that `leaks: auto` uses on this kernel. Undefined if the command line chose one. */
  leakDetector?: string;
}

/** Helpers that allocate for their caller. Allocation profiling misses those leaks, so they need a scan. */
const allocatingHelpers =
  /^(?!.*(_noprof|chrdev|workqueue|alloc_tag|alloc_profiling|kmalloc_caches|asan|free))\w*(alloc|dup|asprintf)|^(single|seq)_open/;

function loadsOf({ module, others, params }: ModuleToProbe): ProbeCall[] {
  const needed = new Set([module.name]);
  for (const other of others.toReversed())
    if (needed.has(other.name)) for (const name of other.depends) needed.add(name);
  return others
    .filter(({ name }) => needed.has(name))
    .map(({ name, parameters }): ProbeCall => {
      const own = Object.entries(params).filter(([key]) => parameters.includes(key));
      const value = own.length > 0 ? { module: name, params: Object.fromEntries(own) } : name;
      return { verb: 'load', value, role: 'set-up' };
    });
}

function describeNodes(all: ModuleNode[], probed: ModuleNode[]): string {
  const counts = (['device', 'file', 'parameter'] as const).flatMap((type) => {
    const { length } = all.filter((node) => node.type === type);
    return length > 0 ? [counted(length, type)] : [];
  });
  const left = all.length - probed.length;
  if (all.length === 0) return 'it makes no node in /dev, /proc, /sys or debugfs';
  return `it makes ${counts.join(', ')}${left > 0 ? `; ${left} that differ from others only in a number are only tried briefly` : ''}`;
}

/** Starts each kind of probe as soon as the calls that it must avoid are known. */
export function startInStages(
  kinds: readonly ProbeKind[],
  runKind: (kind: ProbeKind, barred: Barred) => Promise<ProbeResult[]>,
): Promise<ProbeResult[]>[] {
  const [stages, started] = [new Memo<Promise<Barred>>(), new Memo<Promise<ProbeResult[]>>()];
  const barredBefore = (stage: number): Promise<Barred> =>
    stages.of([stage], async () =>
      barredCalls((await Promise.all(kinds.filter((it) => it.bars && it.stage < stage).map(start))).flat()),
    );
  const start = (kind: ProbeKind): Promise<ProbeResult[]> =>
    started.of([kind], async () => {
      const early = await barredBefore(kind.stage);
      const results = await runKind(kind, early);
      const all = kind.slow ? await barredBefore(Number.POSITIVE_INFINITY) : early;
      return all.size > early.size ? runKind(kind, all) : results;
    });
  for (const kind of kinds) if (kind.slow) start(kind);
  return kinds.map(start);
}

/** Starts the `wanted` probes, after the one that finds the module's nodes. The results are in report order. */
export async function startProbes(
  candidate: ModuleToProbe,
  wanted: (probe: string) => boolean,
): Promise<Promise<ProbeResult[]>[]> {
  const { module, prober, leakDetector } = candidate;
  const loaded = { name: module.name, loads: loadsOf(candidate) };

  let found: ModuleNode[] | undefined;
  const discover: CallHook = async (call, { session }) => {
    if (call !== loaded.loads.at(-1)) return undefined;
    const added = await watchNodes(session);
    return async () => {
      found = await added();
    };
  };
  const first = await runPastCrashes(loadProbe(loaded), (probe) => prober.run(module.name, probe, { hook: discover }));
  const [run] = first.runs;
  const defects = run ? defectsOf(run) : [];
  const notes = run?.finished.result.notes ?? [];
  // Every other probe would only wait for the same hang.
  if (!found || defects.some(isSampled)) {
    notes.push('no other probe can run');
    return [Promise.resolve([first])];
  }
  const nodes = representativeNodes(found);
  notes.push(describeNodes(found, nodes));

  const probed: ProbedModule = {
    ...loaded,
    nodes,
    siblings: found.filter((node) => !nodes.includes(node)),
    unloads: run?.answers.at(-1)?.reply.errno === 0 && !defects.some(({ kind }) => kind === 'leftover'),
    needsScan:
      leakDetector === 'kmemleak' || (!!leakDetector && (await findCalls(module.file, allocatingHelpers)).length > 0),
  };
  const runKind = (kind: ProbeKind, barred: Barred): Promise<ProbeResult[]> => {
    const probes = kind
      .probes(probed, barred)
      .filter(({ name }) => wanted(name))
      .map((probe) => ({ ...probe, calls: dropCalls(probe.calls, (call) => barred.has(callKey(call))) }));
    return Promise.all(probes.map((probe) => runPastCrashes(probe, (it) => prober.run(module.name, it))));
  };
  return [Promise.resolve([first]), ...startInStages(probeKinds, runKind)];
}
