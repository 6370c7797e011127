import { runPastCrashes } from '../past-crashes.js';
import { programProbe } from '../search/confirm.js';
import { type Call, callsOf, type Program } from '../search/program.js';
import { searchName } from '../search/search.js';
import type { Searched } from '../search/searched.js';
import { seedTexts } from '../search/seeds.js';
import type { Probe } from './calls.js';
import { binding, boundDrivers } from './drivers.js';
import type { Barred, LateProbe, ProbedModule, ProbeKind } from './probe.js';

// The search for inputs, and the probes that use the programs which it kept.

/** Each round of a fault sweep makes all its calls again, so the sweep's time grows with the square of their number. */
const mostSwept = 16;

/** A probe that is made from the kept programs, if there are any. */
function fromPrograms(
  name: string,
  module: ProbedModule,
  barred: Barred,
  make: (searched: Searched) => Pick<Probe, 'calls' | 'keys'>,
): LateProbe {
  return {
    name,
    async expand() {
      const searched = await module.searched(barred);
      if (searched.programs.length === 0) return searched.skipped && 'there was no search for inputs';
      const { calls, keys } = make(searched);
      return calls.length > 0 ? programProbe(name, module, calls, keys) : undefined;
    },
  };
}

/** The search counts as passed once its kept programs have run on the plain build too, with the checks for leaks. */
export const searchProbes: ProbeKind = {
  stage: 2,
  probes: (module, barred) => [
    {
      name: searchName,
      async expand() {
        const { skipped, programs, confirmed, notes, complete } = await module.searched(barred);
        if (skipped) return `no ioctl was tried, and the coverage is unknown: ${skipped}`;
        const kept = await runPastCrashes(programProbe(searchName, module, callsOf(programs)), module.run);
        return { runs: [...kept.runs, ...confirmed], complete: complete && kept.complete, notes };
      },
    },
  ],
};

/** The fixed sweep covers the allocations of an open, a read and the write of a number. */
function beyondPlainUse(program: Program): boolean {
  const { verb, value } = program.at(-1) as Call;
  return verb !== 'open' && !(program.length === 2 && (verb === 'read' || value.hex === seedTexts[0]));
}

export const programProbes: ProbeKind = {
  stage: 2,
  probes(module, barred) {
    if (module.nodes.length + module.fileSystems.length + module.families.length + module.ports.length === 0) return [];
    const unbinds = boundDrivers(module).map((driver) =>
      fromPrograms(`unbind ${driver.name} under the programs`, module, barred, ({ calls }) => {
        const all = calls.flat().filter(({ verb }) => verb !== 'close');
        const opens = new Map(
          all.filter(({ verb }) => verb === 'open').map((call): [unknown, Call] => [call.value.as, call]),
        );
        const rest = all.filter(({ verb }) => verb !== 'open');
        return { calls: [...opens.values(), ...binding(driver, 'unbind'), ...rest] };
      }),
    );
    return [
      fromPrograms('look for uninitialized memory', module, barred, ({ programs }) => ({
        calls: callsOf(programs),
        keys: { uninitialized: true, leaks: 'off', leftovers: false },
      })),
      fromPrograms('fail each allocation of the programs', module, barred, ({ allocating }) => {
        const distinct = new Map(allocating.filter(beyondPlainUse).map((it) => [JSON.stringify(it), it]));
        return { calls: callsOf([...distinct.values()].slice(0, mostSwept)), keys: { faults: ['direct', 'page'] } };
      }),
      ...unbinds,
    ];
  },
};
