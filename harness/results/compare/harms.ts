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

/** A hang is placed wherever its loop happened to be, so its line says nothing. */
const lineOf = ({ kind, source }: FindingResult): string | undefined =>
  kind === 'hang' || kind === 'stall' ? undefined : source;

export function harmsOf({ findings, failures = [] }: TestResult): Harm[] {
  const found = findings.filter(({ excused }) => !excused);
  const crashed = found.some(({ kind }) => ['panic', 'oops', 'bug', 'hang'].includes(kind));
  return [
    ...found.map((finding) => ({
      key: JSON.stringify([finding.title, lineOf(finding)]),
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

/** A patch may edit a finding's line, or change what is inlined and with that the function in its title. */
function couldBecome({ finding: a }: Harm, { finding: b }: Harm): boolean {
  if (!a || !b) return false;
  const origin = ({ kind, title, file, source, stack }: FindingResult): string =>
    JSON.stringify([kind, title.replace(/(^| )in \w+(, .*)?$/, ''), file, source, stack?.[0]?.function]);
  return a.title === b.title || (a.source !== undefined && origin(a) === origin(b));
}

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
