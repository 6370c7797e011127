import type { BuildContext } from '../../../build/context.js';
import type { FindingResult } from '../../../results/results.js';
import type { SuiteModule } from '../../../run/engine/guest-modules.js';
import type { ModuleCoverage } from '../coverage.js';
import type { Effort } from '../effort.js';
import type { Interfaces } from '../interfaces/interfaces.js';
import type { ModuleNode } from '../interfaces/nodes.js';
import type { ProbeResult, ProbeRun, RunOptions } from '../prober.js';
import type { Raced } from '../races/raced.js';
import type { Searched } from '../search/searched.js';
import type { Probe, ProbeCall } from './calls.js';

/** A probe that depends on what a search finds. It gives a result, a reason to be skipped, or nothing if it has no work. */
export interface LateProbe {
  name: string;
  expand(): Promise<Probe | ProbeResult | string | undefined>;
}

/** The module under test, as the first probe found it. */
export interface ProbedModule extends Interfaces {
  name: string;
  built: SuiteModule;
  /** The text of all C files in its folder. */
  source: string;
  /** The functions that it defines or uses. */
  symbols: ReadonlySet<string>;
  /** The calls that load its dependencies and then the module itself. */
  loads: ProbeCall[];
  /** Further nodes, whose paths differ from one in `nodes` only in a number. */
  siblings: ModuleNode[];
  /** Whether it unloaded and left nothing behind. */
  unloads: boolean;
  /** Whether a search may go on after unloading it and loading it again. */
  reloads: boolean;
  /** What its load and unload alone cause. The searches allow these, so as to find something else. */
  standing: FindingResult[];
  /** Whether it may have leaks that only kmemleak can find. */
  needsScan: boolean;
  canInstrument: boolean;
  hasKcsan: boolean;
  effort: Effort;
  seed?: number;
  coverage: ModuleCoverage;
  context: BuildContext;
  run(probe: Probe, options?: RunOptions): Promise<ProbeRun>;
  /** The two searches run once, for the first probe that asks. */
  searched(barred: Barred): Promise<Searched>;
  raced(barred: Barred): Promise<Raced>;
  /** The files of the kernel's modules that it depends on. */
  dependencyFiles(): Promise<string[]>;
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
  /** Whether the probes reach code that the search does not, and so run again to be counted in the coverage. */
  covers?: true;
  /** Barred calls are removed from the probes afterwards, except within a `parallel` step. */
  probes(module: ProbedModule, barred: Barred): (Probe | LateProbe)[];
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
