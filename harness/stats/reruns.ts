import { fewestRounds, inTurn } from './compare.js';

// The policy for how often a test runs. validate and bisect count what the runs show, and ask here whether to go on.

/** How many clean runs of each test show that none of them fails. With more tests, each runs less often. */
export const runsToReproduce = (tests: number): number => Math.max(10, Math.ceil(30 / tests));

/** The most runs spent on a rare failure. If both sides have it, the chance of blaming only one is then under 1%. */
export const runsToGiveUp = 50;

/**
 * Whether a failure has been sampled enough for `runsToTrust`. If the user chose a number of runs, the rate is not
 * needed, and two sightings show which parts of the failure repeat.
 */
export function isSampledEnough(sightings: number, runs: number, asked?: number): boolean {
  if (asked !== undefined) return runs >= asked || sightings >= 2;
  return runs >= runsToGiveUp || (runs >= 10 && sightings >= 5);
}

/** The accepted chance of calling a version clean although it has the failure. */
const risk = 0.005;
const mostRuns = 200;

/** How many clean runs show that a failure is gone, after `sightings` in `runs`. The prior on its rate is uniform. */
export function runsToTrust(sightings: number, runs: number): number {
  let count = 0;
  for (let chance = 1; chance > risk && count < mostRuns; count++)
    chance *= (runs - sightings + 1 + count) / (runs + 2 + count);
  return count;
}

/** Whether to stop waiting for `wanted` clean runs, because too many runs neither show a failure nor rule it out. */
export const isTooUnclear = (unclear: number, clean: number, wanted: number): boolean =>
  unclear >= clean + Math.min(wanted, 3);

/**
 * Whether `sightings` in the `runs` of one side, against none in `otherRuns`, are too one-sided for chance. This is
 * Fisher's exact test, at the level that four failures against four passes just reach.
 */
export function isOneSided(sightings: number, runs: number, otherRuns: number): boolean {
  let odds = 1;
  for (let seen = 0; seen < sightings; seen++) odds *= (runs + otherRuns - seen) / (runs - seen);
  return Math.round(odds) >= 70;
}

/** Whether both sides should run again, because the other side may yet show a failure that only one has shown. */
export const mayBeChance = (sightings: number, runs: number, otherRuns: number): boolean =>
  runs < runsToGiveUp && !isOneSided(sightings, runs, otherRuns);

/** A kernel that never boots gets only this many tries, since each may wait for a long timeout. */
export const bootsToGiveUp = 2;

/** The default number of rounds for comparing a metric once. Wall time in a rehearsal gets no verdict. */
export function roundsToCompare({ clock, rehearsal }: { clock: string; rehearsal?: boolean }): number {
  return clock !== 'wall' ? fewestRounds : rehearsal ? 1 : 2 * fewestRounds;
}

/**
 * The order in which to measure some sides when the comparison may stop early. The caller compares after each batch,
 * and each batch doubles the number of rounds. If the user chose that number, there is one batch.
 */
export function measurementBatches<Side>(sides: readonly Side[], asked?: number): Side[][] {
  const totals = asked === undefined ? [fewestRounds, 2 * fewestRounds, 4 * fewestRounds] : [asked];
  const rounds = Array.from({ length: Math.max(...totals) }, (_, round) => inTurn(sides, round));
  return totals.map((total, index) => rounds.slice(totals[index - 1], total).flat());
}
