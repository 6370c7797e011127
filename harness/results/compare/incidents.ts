import { isCrash, keyAcrossBuilds, matchesAcrossBuilds } from '../finding-identity.js';
import { type FailureKind, type FindingResult, type TestResult, unexcused } from '../results.js';

/** An event that a kernel must never have, however rarely: a finding, or a halt that no finding explains. */
export interface Incident {
  /** Equal for the same event in two runs, even of different builds. */
  key: string;
  /** A description that completes a sentence starting with "it". */
  what: string;
  finding?: FindingResult;
  /** Whether it happened during the boot or the loading of modules, which runs usually share. */
  inSetUp: boolean;
}

const halts: Partial<Record<FailureKind, string>> = {
  stop: 'stops or reboots the machine',
  hang: 'hangs the kernel',
  boot: 'does not boot',
  taint: 'taints the kernel',
  unload: 'has a module that cannot be unloaded',
};

export function incidentsOf(test: TestResult): Incident[] {
  const found = unexcused(test);
  const crashed = found.some(isCrash);
  return [
    ...found.map((finding) => ({
      key: keyAcrossBuilds(finding),
      what: 'has a new finding',
      finding,
      inSetUp: finding.step === 'setup',
    })),
    ...(test.failures ?? []).flatMap(({ kind, phase }) => {
      const what = crashed ? undefined : halts[kind];
      return what ? { key: kind, what, inSetUp: kind === 'boot' || phase === 'setup' } : [];
    }),
  ];
}

/** Counts the runs that have an incident. */
export function sightings({ key }: Incident, runs: readonly TestResult[]): number {
  return runs.filter((run) => incidentsOf(run).some((it) => it.key === key)).length;
}

const couldBecome = ({ finding: a }: Incident, { finding: b }: Incident): boolean =>
  !!a && !!b && matchesAcrossBuilds(a, b);

/** The distinct incidents of some runs that are not `known`. A known one that still occurs cannot excuse another. */
export function newIncidents(runs: readonly TestResult[], known: readonly Incident[]): Incident[] {
  const all = new Map(runs.flatMap(incidentsOf).map((incident) => [incident.key, incident]));
  const gone = known.filter(({ key }) => !all.has(key));
  const isKnown = (incident: Incident): boolean =>
    known.some(({ key }) => key === incident.key) ||
    gone.some((old) => couldBecome(old, incident)) ||
    // One line may be inlined into several functions.
    known.some((old) => old.finding?.title !== incident.finding?.title && couldBecome(old, incident));
  return [...all.values()].filter((incident) => !isKnown(incident));
}
