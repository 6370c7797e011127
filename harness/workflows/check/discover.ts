import { defectsOf } from './defects.js';
import { hardwareFor, needsBoardData } from './interfaces/hardware.js';
import { type Interfaces, watchInterfaces } from './interfaces/interfaces.js';
import { runPastCrashes } from './past-crashes.js';
import type { CallHook, ProbeResult, ProbeRun, Prober } from './prober.js';
import { loadProbe } from './probes/module.js';
import type { ProbedModule } from './probes/probe.js';

type Loadable = Pick<ProbedModule, 'name' | 'loads' | 'built' | 'source'>;

/** The machine on which the other probes run, and what the module's load added to it. */
interface Discovery {
  results: ProbeResult[];
  /** The run that found the interfaces. They are undefined if the module did not load. */
  run: ProbeRun;
  found?: Interfaces;
  prober: Prober;
}

async function load(module: Loadable, prober: Prober, name: string): Promise<Discovery> {
  let found: Interfaces | undefined;
  const hook: CallHook = async (call, { session }) => {
    if (call !== module.loads.at(-1)) return undefined;
    const added = await watchInterfaces(session, module.built);
    return async () => {
      found = await added();
    };
  };
  const result = await runPastCrashes({ ...loadProbe(module), name }, (probe) =>
    prober.run(module.name, probe, { hook }),
  );
  return { results: [result], run: result.runs[0] as ProbeRun, found, prober };
}

/** Loads and unloads a module, and `withHardware` does so again on a machine with the devices that its drivers match. */
export async function discover(module: Loadable, prober: Prober, withHardware: boolean): Promise<Discovery> {
  const bare = await load(module, prober, 'load and unload');
  const hardware = withHardware && bare.found && hardwareFor(module.built, bare.found);
  if (!hardware) return bare;
  const name = 'load with a device, and unload';
  const equipped = await load(module, prober.with(hardware), name);
  const crash = !equipped.found && defectsOf(equipped.run).find(({ kind }) => kind === 'oops');
  if (crash && hardware.board && needsBoardData(module.source)) {
    const why = `the driver expects data from its board, and crashes on a bare device: ${crash.title}`;
    return { ...bare, results: [...bare.results, prober.skip(module.name, name, why)] };
  }
  return { ...(equipped.found ? equipped : bare), results: [...bare.results, ...equipped.results] };
}
