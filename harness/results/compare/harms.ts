import { isCrash, keyAcrossBuilds, matchesAcrossBuilds } from '../finding-identity.js';
import type { FailureKind, FindingResult, TestResult } from '../results.js';

/** Something that a kernel must never do, however seldom: a finding, or a halt that no finding explains. */
export interface Harm {
  /** The same for two runs that have the same harm. */
  key: string;
  /** For a sentence that starts with "it". */
  what: string;
  finding?: FindingResult;
  /** Whether it came with the boot or the loading of modules, which runs usually share. */
  inSetUp: boolean;
}

const halts: Partial<Record<FailureKind, string>> = {
  stop: 'stops or reboots the machine',
  hang: 'hangs the kernel',
  boot: 'does not boot',
  taint: 'taints the kernel',
  unload: 'has a module that cannot be unloaded',
};

export function harmsOf({ findings, failures = [] }: TestResult): Harm[] {
  const found = findings.filter(({ excused }) => !excused);
  const crashed = found.some(isCrash);
  return [
    ...found.map((finding) => ({
      key: keyAcrossBuilds(finding),
      what: 'has a new finding',
      finding,
      inSetUp: finding.step === 'setup',
    })),
    ...failures.flatMap(({ kind, phase }) => {
      const what = crashed ? undefined : halts[kind];
      return what ? { key: kind, what, inSetUp: kind === 'boot' || phase === 'setup' } : [];
    }),
  ];
}

/** How many of some runs have a harm. */
export function sightings({ key }: Harm, runs: readonly TestResult[]): number {
  return runs.filter((run) => harmsOf(run).some((it) => it.key === key)).length;
}

const couldBecome = ({ finding: a }: Harm, { finding: b }: Harm): boolean => !!a && !!b && matchesAcrossBuilds(a, b);

/** The harms of some runs that are not among the `known`, each once. A known one that is still there excuses no other. */
export function newHarms(runs: readonly TestResult[], known: readonly Harm[]): Harm[] {
  const all = new Map(runs.flatMap(harmsOf).map((harm) => [harm.key, harm]));
  const gone = known.filter(({ key }) => !all.has(key));
  const isKnown = (harm: Harm): boolean =>
    known.some(({ key }) => key === harm.key) ||
    gone.some((old) => couldBecome(old, harm)) ||
    // One line may be inlined into several functions.
    known.some((old) => old.finding?.title !== harm.finding?.title && couldBecome(old, harm));
  return [...all.values()].filter((harm) => !isKnown(harm));
}
