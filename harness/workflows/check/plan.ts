import { counted } from '../../base/counted.js';
import { findCalls } from '../../findings/binutils.js';
import { isSampled } from '../../results/finding-identity.js';
import type { SuiteModule } from '../../run/engine/guest-modules.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import type { Call } from './calls.js';
import { defectsOf } from './defects.js';
import { barredBy, type Explored, explore } from './explore.js';
import { fewAlike, type ModuleNode, watchNodes } from './nodes.js';
import type { Around, Prober } from './prober.js';
import {
  type Barred,
  faultProbe,
  fileProbes,
  loadProbe,
  type Probe,
  reloadProbe,
  type Subject,
  scanProbe,
  sharingProbes,
  siblingProbes,
  transferProbes,
  unloadProbes,
} from './probes.js';

/** A module that is built and ready to be probed. */
export interface Candidate {
  module: SuiteModule;
  /** All that its prober's suite builds. */
  others: readonly SuiteModule[];
  prober: Prober;
  params: ModuleParams;
  /** What `leaks: auto` uses on this kernel, unless the command line chose. */
  leakDetector?: string;
}

/** Helpers that allocate for their caller. Allocation profiling counts that as the kernel's own, so it takes a scan. */
const lending =
  /^(?!.*(_noprof|chrdev|workqueue|alloc_tag|alloc_profiling|kmalloc_caches|asan|free))\w*(alloc|dup|asprintf)|^(single|seq)_open/;

function subjectOf({ module, others, params }: Candidate): Subject {
  const needed = new Set([module.name]);
  for (const other of others.toReversed())
    if (needed.has(other.name)) for (const name of other.depends) needed.add(name);
  const loads = others
    .filter(({ name }) => needed.has(name))
    .map(({ name, parameters }): Call => {
      const own = Object.entries(params).filter(([key]) => parameters.includes(key));
      const value = own.length > 0 ? { module: name, params: Object.fromEntries(own) } : name;
      return { verb: 'load', value, role: 'set-up' };
    });
  return { name: module.name, loads };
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

/**
 * Starts a module's probes, and gives their results in the order of the report. The first finds the nodes, and
 * always runs; `wanted` chooses among the rest.
 */
export async function startProbes(
  candidate: Candidate,
  wanted: (probe: string) => boolean,
): Promise<Promise<Explored[]>[]> {
  const { module, prober, leakDetector } = candidate;
  const subject = subjectOf(candidate);
  const start = (probes: Probe[]): Promise<Explored[]> =>
    Promise.all(
      probes.filter(({ name }) => wanted(name)).map((probe) => explore(probe, (it) => prober.run(module.name, it))),
    );

  let found: ModuleNode[] | undefined;
  const discover: Around = async (call, { session }) => {
    if (call !== subject.loads.at(-1)) return undefined;
    const added = await watchNodes(session);
    return async () => {
      found = await added();
    };
  };
  const first = await explore(loadProbe(subject), (probe) => prober.run(module.name, probe, { around: discover }));
  const [outcome] = first.outcomes;
  const defects = outcome ? defectsOf(outcome) : [];
  const notes = outcome?.finished.result.notes ?? [];
  // Every other probe would only wait for the same hang.
  if (!found || defects.some(isSampled)) {
    notes.push('no other probe can run');
    return [Promise.resolve([first])];
  }
  const nodes = fewAlike(found);
  notes.push(describeNodes(found, nodes));

  const unloads = outcome?.answers.at(-1)?.reply.errno === 0 && !defects.some(({ kind }) => kind === 'leftover');
  const scans = leakDetector === 'kmemleak' || (leakDetector && (await findCalls(module.file, lending)).length > 0);
  const devices = nodes.filter(({ type }) => type === 'device');
  const transfers = start(devices.flatMap((node) => transferProbes(subject, node)));
  const reload = start(unloads ? [reloadProbe(subject)] : []);
  const early = transfers.then(barredBy);
  // These two take longest, so they start before the files' probes, and again should those bar more.
  const slow = (barred: Barred): Promise<Explored[]> =>
    start([faultProbe(subject, nodes, barred), ...(scans ? [scanProbe(subject, nodes, barred)] : [])]);
  const hopeful = early.then(slow);
  const sharing = early.then((barred) => start(devices.flatMap((node) => sharingProbes(subject, node, barred))));
  const files = early.then(() => start(fileProbes(subject, nodes)));
  const others = found.filter((node) => !nodes.includes(node));
  const siblings = early.then(() => start(siblingProbes(subject, others)));
  const all = Promise.all([transfers, files]).then((lists) => barredBy(lists.flat()));
  const held = all.then((barred) => start(unloadProbes(subject, nodes, barred)));
  const last = Promise.all([early, all, hopeful]).then(([some, barred, done]) =>
    barred.size > some.size ? slow(barred) : done,
  );
  return [Promise.resolve([first]), reload, transfers, sharing, files, siblings, held, last];
}
