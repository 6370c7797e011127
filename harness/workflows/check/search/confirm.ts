import { refusedAllocation } from '../../../findings/patterns.js';
import { ruleAsWritten, ruleFor } from '../baseline.js';
import { defectsOf, endedInWait } from '../defects.js';
import { shrink } from '../minimise.js';
import type { ProbeRun } from '../prober.js';
import type { Probe, ProbeCall } from '../probes/calls.js';
import { type ProbedModule, probe } from '../probes/probe.js';
import { GuestCalls } from './guest-calls.js';
import { callsOf, completed, type Program } from './program.js';

// Replays what a search found on a fresh kernel and the plain build of the module, with as few programs as it can.

const mostAttempts = 24;

/**
 * An ioctl's size is only a guess, and so a copy past its end shows nothing. Nor does a refusal to allocate, or the
 * crash of a caller whose number happened to be the address of its own memory.
 */
const generatedCallRules = [
  { kind: 'overrun', matches: '^ioctl' },
  { kind: 'oom' },
  { kind: 'program-crash' },
  { matches: refusedAllocation.source },
];

export function programProbe(name: string, module: ProbedModule, calls: ProbeCall[], keys?: Probe['keys']): Probe {
  const allow = [...generatedCallRules, ...module.standing.map((it) => ruleAsWritten(ruleFor(it)))];
  return probe(name, module, module.nodes, calls, { findings: { allow }, ...keys });
}

/** `last` are the programs during which the kernel reported something, and `earlier` ran since the module was loaded. */
export async function confirm(
  name: string,
  module: ProbedModule,
  { earlier, last }: Record<'earlier' | 'last', Program[]>,
  knownLeaks: ReadonlySet<string>,
): Promise<ProbeRun | undefined> {
  // A leak that an earlier replay showed must not stand in for what the search met now.
  const isNew = (run: ProbeRun): boolean =>
    defectsOf(run).some(({ kind, title }) => kind !== 'leak' || !knownLeaks.has(title));
  async function replay(programs: readonly Program[]): Promise<ProbeRun | undefined> {
    const run = await module.run(programProbe(name, module, callsOf(programs)), { urgent: true });
    return isNew(run) || endedInWait(run) ? run : undefined;
  }
  let attempts = 0;
  async function replayQuickly(programs: Program[]): Promise<boolean> {
    attempts++;
    const run = await module.run(programProbe(name, module, []), {
      urgent: true,
      async drive(context) {
        const guest = new GuestCalls(context, module);
        await guest.run(programs.flatMap(completed).map((call) => guest.frame(call)));
      },
    });
    return isNew(run);
  }

  const whole = last.length > 0 ? await replay(last) : undefined;
  if (whole && !isNew(whole)) return whole;
  const [{ step } = { step: undefined }] = whole ? defectsOf(whole) : [];
  let suspects = whole ? last : [...earlier, ...last];
  if (!whole && !(await replayQuickly(suspects))) return undefined;
  if (whole && typeof step === 'number') {
    let nextStep = whole.probe.calls.length - callsOf(last).length + 1;
    suspects = last.filter((program) => {
      const hasStarted = nextStep <= step;
      nextStep += callsOf([program]).length;
      return hasStarted;
    });
    const alone = await replay(suspects.slice(-1));
    if (alone) return alone;
  }
  return (await replay(await shrink(suspects, replayQuickly, () => attempts < mostAttempts))) ?? whole;
}
