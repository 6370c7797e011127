import { hasNote } from '../../results/notes.js';
import { type Call, sortOf, without } from './calls.js';
import { defectsOf, endedInWait, identity } from './defects.js';
import type { Outcome } from './prober.js';
import type { Probe } from './probes.js';

const mostRuns = 6;

/** A probe's runs. The last is `whole` if it got to the end of all that was worth trying. */
export interface Explored {
  outcomes: Outcome[];
  whole: boolean;
}

/** Runs a probe. A crash or hang would hide what the later calls do, so it is run again without the call at fault. */
export async function explore(probe: Probe, run: (probe: Probe) => Promise<Outcome>): Promise<Explored> {
  const outcomes: Outcome[] = [];
  const seen = new Set<string>();
  for (let { calls } = probe; outcomes.length < mostRuns; ) {
    const outcome = await run({ ...probe, calls });
    outcomes.push(outcome);
    // A sweep stops in many of its rounds, and goes on by itself.
    if (probe.keys?.faults) return { outcomes, whole: hasNote(outcome.finished.result, 'swept') };
    const { stoppedAt } = outcome;
    if (!stoppedAt) return { outcomes, whole: outcomes.length === 1 };
    const found = defectsOf(outcome).map(identity);
    if (stoppedAt.node === undefined || (found.length === 0 && !endedInWait(outcome))) break;

    const isGeneral = stoppedAt.role !== 'harsh' || found.every((id) => seen.has(id));
    const later = calls.slice(calls.indexOf(stoppedAt) + 1);
    const isDropped = (call: Call): boolean => (isGeneral ? sortOf(call) === sortOf(stoppedAt) : call === stoppedAt);
    calls = without(calls, isDropped);
    for (const id of found) seen.add(id);
    if (!later.some((call) => call.role !== undefined && calls.includes(call))) break;
  }
  return { outcomes, whole: false };
}

/** The sorts of call that went wrong, though they were as plain as can be. A leak does no harm to later probes. */
export function barredBy(all: readonly Explored[]): Set<string> {
  const barred = new Set<string>();
  for (const outcome of all.flatMap(({ outcomes }) => outcomes)) {
    const { probe, stoppedAt } = outcome;
    const causes = defectsOf(outcome).map(({ step }) => (typeof step === 'number' ? probe.calls[step - 1] : undefined));
    for (const call of [...causes, stoppedAt]) {
      const isFirstOpen = call?.verb === 'open' && call === probe.calls.find((it) => sortOf(it) === sortOf(call));
      if (call && (call.role === 'plain' || isFirstOpen)) barred.add(sortOf(call));
    }
  }
  return barred;
}
