import { hasNote } from '../../results/notes.js';
import { corruptingCall, defectKey, defectsOf, endedInWait } from './defects.js';
import type { ProbeResult, ProbeRun } from './prober.js';
import type { Probe } from './probes/calls.js';
import { callKey, dropCalls, type ProbeCall } from './probes/calls.js';

const mostRuns = 6;

/** Marks the warnings of a sweep that came inside the failed call. Only a run that fails one allocation knows that call. */
async function markFailedCalls(sweep: ProbeRun): Promise<void> {
  const { probe } = sweep;
  for (const finding of defectsOf(sweep)) {
    const { kind, fault, stack } = finding;
    if (kind !== 'warning' || !fault || stack[0]?.module) continue;
    const { finished } = await sweep.again({
      ...probe,
      keys: { ...probe.keys, faults: { [fault.series]: fault.nth } },
    });
    finding.inFailedCall = finished.result.findings.find((it) => defectKey(it) === defectKey(finding))?.inFailedCall;
  }
}

/** Runs a probe. A crash or hang would hide the later calls, so the probe is rerun without the call at fault. */
export async function runPastCrashes(probe: Probe, runOnce: (probe: Probe) => Promise<ProbeRun>): Promise<ProbeResult> {
  const runs: ProbeRun[] = [];
  const seen = new Set<string>();
  for (let { calls } = probe; runs.length < mostRuns; ) {
    const run = await runOnce({ ...probe, calls });
    runs.push(run);
    // A fault sweep crashes in many of its rounds, and continues by itself.
    if (probe.keys?.faults) {
      await markFailedCalls(run);
      return { runs, complete: hasNote(run.finished.result, 'swept') };
    }
    // What a corruption hides or causes is unknown, so the probe is run again without it, as after a crash.
    const stoppedAt = corruptingCall(run) ?? run.stoppedAt;
    if (!stoppedAt) return { runs, complete: runs.length === 1 };
    const found = defectsOf(run).map(defectKey);
    if (stoppedAt.node === undefined || stoppedAt.turns || (found.length === 0 && !endedInWait(run))) break;

    const isGeneral = stoppedAt.role !== 'harsh' || found.every((id) => seen.has(id));
    const later = calls.slice(calls.indexOf(stoppedAt) + 1);
    const isDropped = (call: ProbeCall): boolean =>
      isGeneral ? callKey(call) === callKey(stoppedAt) : call === stoppedAt;
    calls = dropCalls(calls, isDropped);
    for (const id of found) seen.add(id);
    if (!later.some((call) => call.role !== undefined && calls.includes(call))) break;
  }
  return { runs, complete: false };
}

/** Finds the calls that went wrong in ordinary use. Leaks do not count, since they do not disturb later probes. */
export function barredCalls(all: readonly ProbeResult[]): Set<string> {
  const barred = new Set<string>();
  for (const run of all.flatMap(({ runs }) => runs)) {
    const { probe, stoppedAt } = run;
    const causes = defectsOf(run).map(({ step }) => (typeof step === 'number' ? probe.calls[step - 1] : undefined));
    for (const call of [...causes, stoppedAt]) {
      const isFirstOpen = call?.verb === 'open' && call === probe.calls.find((it) => callKey(it) === callKey(call));
      if (call && (call.role === 'plain' || isFirstOpen)) barred.add(callKey(call));
    }
  }
  return barred;
}
