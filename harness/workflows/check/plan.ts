import { counted } from '../../base/counted.js';
import { Memo } from '../../base/memo.js';
import type { BuildContext } from '../../build/context.js';
import { findCalls, readSymbolTable } from '../../findings/source/binutils.js';
import { isSampled } from '../../results/finding-identity.js';
import type { SuiteModule } from '../../run/engine/guest-modules.js';
import type { Job } from '../../run/plan/job.js';
import { CodeMap } from '../../run/probe/code-map.js';
import { takeEvents } from '../../run/probe/commands.js';
import { whyNoProbe } from '../../run/probe/probe-module.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import type { ModuleCoverage } from './coverage.js';
import { defectsOf, standingFindings } from './defects.js';
import { discover } from './discover.js';
import type { Effort } from './effort.js';
import type { Interfaces } from './interfaces/interfaces.js';
import { type ModuleNode, representativeNodes } from './interfaces/nodes.js';
import { barredCalls, runPastCrashes } from './past-crashes.js';
import type { ProbeResult, Prober } from './prober.js';
import type { Probe } from './probes/calls.js';
import { callKey, dropCalls, type ProbeCall } from './probes/calls.js';
import { probeKinds } from './probes/kinds.js';
import type { Barred, LateProbe, ProbedModule, ProbeKind } from './probes/probe.js';
import type { Raced } from './races/raced.js';
import { pairsName, racePairs } from './races/races.js';
import { searchModule, searchName } from './search/search.js';
import type { Searched } from './search/searched.js';

/** A module that is built and ready to be probed. */
export interface ModuleToProbe {
  module: SuiteModule;
  /** A job of the prober's suite. */
  job: Job;
  prober: Prober;
  params: ModuleParams;
  /** The text of all C files in its folder. */
  source: string;
  /** The detector that `leaks: auto` uses on this kernel. Undefined if the command line chose one. */
  leakDetector?: string;
  coverage: ModuleCoverage;
}

export interface PlanOptions {
  wanted(probe: string): boolean;
  /** Whether only the first probe is wanted. */
  onlyLoad: boolean;
  /** Leaves out the searches and the slow probes. */
  onlyFixed?: boolean;
  effort: Effort;
  seed?: number;
  context: BuildContext;
}

/** Helpers that allocate for their caller. Allocation profiling misses those leaks, so they need a scan. */
const allocatingHelpers =
  /^(?!.*(_noprof|chrdev|workqueue|alloc_tag|alloc_profiling|kmalloc_caches|asan|free))\w*(alloc|dup|asprintf)|^(single|seq)_open/;

function loadsOf({ module, job, params }: ModuleToProbe): ProbeCall[] {
  const others = job.payload.modules;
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

function describeInterfaces({ nodes: all, ...more }: Interfaces, probed: ModuleNode[]): string {
  const lists = {
    ...Object.fromEntries(['device', 'file', 'parameter'].map((type) => [type, all.filter((it) => it.type === type)])),
    ...{ driver: more.drivers, 'file system': more.fileSystems, 'network device': more.links },
    ...{ 'netlink interface': more.families, port: more.ports, watchdog: more.watchdogs },
  };
  const counts = Object.entries(lists).flatMap(([noun, { length }]) => (length > 0 ? counted(length, noun) : []));
  const left = all.length - probed.length;
  if (counts.length === 0) return 'it makes no node in /dev, /proc, /sys or debugfs';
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

/** Runs a probe once more on the instrumented module, only to count the code that it reaches. */
async function measure({ run, coverage, canInstrument }: ProbedModule, probe: Probe): Promise<void> {
  if (!canInstrument) return;
  await run(
    { ...probe, keys: { leaks: 'off', leftovers: false } },
    {
      instrumentation: 'coverage',
      drive: async ({ session }) =>
        coverage.add(await takeEvents(session.agent), await CodeMap.of(session.modules.symbols)),
    },
  );
}

/** Starts the wanted probes, after those that find the ways into the module. The results are in report order. */
export async function startProbes(
  candidate: ModuleToProbe,
  { wanted, onlyLoad, onlyFixed, effort, seed, context }: PlanOptions,
): Promise<Promise<ProbeResult[]>[]> {
  const { module: built, job, leakDetector, coverage, source } = candidate;
  const { name } = built;
  const loaded = { name, built, loads: loadsOf(candidate), source };
  const { results, run: first, prober, found } = await discover(loaded, candidate.prober, !onlyLoad);
  const defects = defectsOf(first);
  const { notes } = first.finished.result;
  // Every other probe would only wait for the same hang.
  if (!found || defects.some(isSampled)) {
    notes.push('no other probe can run');
    return [Promise.resolve(results)];
  }
  const nodes = representativeNodes(found.nodes);
  notes.push(describeInterfaces(found, nodes));

  const { functions, imports } = await readSymbolTable(built.file);
  const unloads = first.answers.at(-1)?.reply.errno === 0 && !defects.some(({ kind }) => kind === 'leftover');
  let search: Promise<Searched> | undefined;
  let race: Promise<Raced> | undefined;
  const module: ProbedModule = {
    ...{ ...loaded, ...found, nodes, coverage, effort, seed, context },
    symbols: new Set([...functions.keys(), ...imports]),
    siblings: found.nodes.filter((node) => !nodes.includes(node)),
    unloads,
    reloads: unloads && defects.every(({ kind }) => kind === 'leak'),
    standing: standingFindings(first),
    needsScan:
      leakDetector === 'kmemleak' ||
      (leakDetector === 'alloc-profiling' && (await findCalls(built.file, allocatingHelpers)).length > 0),
    canInstrument: !onlyFixed && whyNoProbe(job.kernel, job.launcher.can) === undefined,
    hasKcsan: job.kernel.config.has('KCSAN'),
    run: (probe, options) => prober.run(name, probe, options),
    searched: (barred) => (search ??= searchModule(module, barred)),
    raced: (barred) => (race ??= racePairs(module, barred)),
    async dependencyFiles() {
      const own = job.payload.modules.map((it) => it.name);
      return (await job.kernel.inTreeModules(built.depends.filter((it) => !own.includes(it)))).map(({ file }) => file);
    },
  };
  async function runOne(asked: Probe | LateProbe, kind: ProbeKind, barred: Barred): Promise<ProbeResult[]> {
    const made = 'expand' in asked ? await asked.expand() : asked;
    if (typeof made === 'string') return [prober.skip(name, asked.name, made)];
    if (made === undefined || 'runs' in made) return made ? [made] : [];
    const probe = { ...made, calls: dropCalls(made.calls, (call) => barred.has(callKey(call))) };
    const result = await runPastCrashes(probe, module.run);
    if (kind.covers && result.complete) await measure(module, probe);
    return [result];
  }
  const runKind = async (kind: ProbeKind, barred: Barred): Promise<ProbeResult[]> => {
    const probes = kind.probes(module, barred).filter((probe) => wanted(probe.name));
    return (await Promise.all(probes.map((probe) => runOne(probe, kind, barred)))).flat();
  };
  const kinds = probeKinds.filter(({ stage, slow }) => !onlyFixed || (stage < 2 && !slow));
  const started = startInStages(kinds, runKind);
  /** A search may run only because a wanted probe needs it. What it finds is still a defect. */
  async function foundOnTheWay(): Promise<ProbeResult[]> {
    await Promise.all(started);
    const raced = wanted(pairsName) ? undefined : (await race)?.result;
    const runs = [
      ...((wanted(searchName) ? undefined : (await search)?.confirmed) ?? []),
      ...(typeof raced === 'object' ? raced.runs : []),
    ];
    return runs.filter((run) => defectsOf(run).length > 0).map((run) => ({ runs: [run], complete: true }));
  }
  return [Promise.resolve(results), ...started, foundOnTheWay()];
}
