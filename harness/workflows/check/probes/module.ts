import type { ModuleNode } from '../interfaces/nodes.js';
import type { Probe } from './calls.js';
import { type ProbeCall, ProbeFile, pause } from './calls.js';
import { groupProbes, type ProbedModule, type ProbeKind, probe } from './probe.js';
import { accessMode, plainUse } from './sequences.js';

// The probes that treat a module as a whole, whatever its interfaces.

/** The first probe, during which the module's nodes are found. */
export function loadProbe(module: Pick<ProbedModule, 'name' | 'loads'>): Probe {
  return probe('load and unload', module, [], [{ verb: 'unload', value: module.name }], { leftovers: true });
}

/** Loads the module a second time, and then waits for any timer that it left running. */
export const reloadProbes: ProbeKind = {
  stage: 0,
  probes(module) {
    const unload: ProbeCall = { verb: 'unload', value: module.name };
    const load = { ...(module.loads.at(-1) as ProbeCall), role: undefined };
    if (!module.unloads) return [{ name: 'load again', expand: async () => 'the module does not unload cleanly' }];
    return [probe('load again', module, [], [unload, load, { ...unload }, { ...pause }])];
  },
};

function brief(node: ModuleNode): ProbeCall[] {
  const file = new ProbeFile(node);
  const long = node.writable ? [file.write({ data: 'A', count: 4097 })] : [];
  return [...plainUse(node), ...file.with([accessMode(node), 'nonblock'], file.read({ count: 1 }), ...long)];
}

/** Briefly uses the nodes that differ from a fully probed node only in a number, in case their code differs too. */
export const siblingProbes: ProbeKind = {
  stage: 1,
  probes: (module) => groupProbes('try %', module, module.siblings, 64, (group) => group.flatMap(brief)),
};

/** A test can name only a limited number of descriptors. */
const used = ({ nodes }: ProbedModule): ModuleNode[] => nodes.filter(({ type }) => type !== 'parameter').slice(0, 200);

/** Fails each allocation in turn. Every node is used after the load, because init may have ignored a failure. */
export const faultProbes: ProbeKind = {
  stage: 1,
  slow: true,
  probes(module) {
    // `nested` would add thirty rounds for each device, all in the kernel's own error paths.
    const keys = { faults: ['direct', 'page'], leftovers: true };
    return [probe('fail each allocation', module, module.nodes, used(module).flatMap(plainUse), keys)];
  },
};

/** Looks for leaks of memory that the kernel allocated for the module, including on the way to an EFAULT. */
export const scanProbes: ProbeKind = {
  stage: 1,
  slow: true,
  probes(module) {
    if (!module.needsScan) return [];
    const calls = used(module).flatMap((node) => {
      const file = new ProbeFile(node);
      const bad = { count: 8, address: 0 };
      const wrong = [...(node.writable ? [file.write({ data: 'A', count: 64 }), file.write(bad)] : []), file.read(bad)];
      return [...plainUse(node), ...file.with([accessMode(node), 'nonblock'], ...wrong)];
    });
    return [probe('scan memory for leaks', module, module.nodes, calls, { leaks: 'kmemleak' })];
  },
};
