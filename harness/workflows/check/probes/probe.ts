import type { ModuleNode } from '../nodes.js';
import type { ProbeCall } from './calls.js';

/** A test that needs no knowledge of its module. */
export interface Probe {
  name: string;
  calls: ProbeCall[];
  /** Further keys for the generated test. */
  keys?: { leftovers?: boolean; faults?: string[] | Record<string, number>; leaks?: string };
}

/** The module under test, as the first probe found it. */
export interface ProbedModule {
  name: string;
  /** The calls that load its dependencies and then the module itself. */
  loads: ProbeCall[];
  nodes: ModuleNode[];
  /** Further nodes, whose paths differ from one in `nodes` only in a number. */
  siblings: ModuleNode[];
  /** Whether it unloaded and left nothing behind. */
  unloads: boolean;
  /** Whether it may have leaks that only kmemleak can find. */
  needsScan: boolean;
}

/** The `callKey` of each call that is known to go wrong. Such a call would hide other defects. */
export type Barred = ReadonlySet<string>;

/** A row of the table in kinds.ts. */
export interface ProbeKind {
  /** The probes start once those of earlier stages that have `bars` are done. */
  stage: number;
  /** Whether ordinary calls that go wrong in these probes are barred from later stages. */
  bars?: true;
  /** Slow probes start first in their stage, and run again if more calls are barred afterwards. */
  slow?: true;
  /** Barred calls are removed from the probes afterwards, except within a `parallel` step. */
  probes(module: ProbedModule, barred: Barred): Probe[];
}

export const ofType = ({ nodes }: ProbedModule, type: ModuleNode['type']): ModuleNode[] =>
  nodes.filter((node) => node.type === type);

/** Makes a probe that loads the module, creates any of `nodes` that need a mknod, and then makes `calls`. */
export function probe(
  name: string,
  module: Pick<ProbedModule, 'loads'>,
  nodes: ModuleNode[],
  calls: ProbeCall[],
  keys?: Probe['keys'],
): Probe {
  const made = nodes.flatMap(({ path, mknod }): ProbeCall[] =>
    mknod ? [{ verb: 'run', value: mknod, node: path, role: 'set-up' }] : [],
  );
  return { name, calls: [...module.loads, ...made, ...calls], keys };
}

/** Makes one probe for each `size` nodes. The `%` in `name` stands for the nodes. */
export function groupProbes(
  name: string,
  module: ProbedModule,
  nodes: ModuleNode[],
  size: number,
  calls: (group: ModuleNode[]) => ProbeCall[],
): Probe[] {
  return Array.from({ length: Math.ceil(nodes.length / size) }, (_, at) => {
    const group = nodes.slice(at * size, (at + 1) * size);
    const described = `${group[0]?.path}${group.length > 1 ? ` and ${group.length - 1} more` : ''}`;
    return probe(name.split('%').join(described), module, group, calls(group));
  });
}
