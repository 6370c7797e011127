// How often to run a test whose failure may be a matter of chance.

/** The chance of calling a version clean that has the failure. */
const risk = 0.005;
const mostRuns = 200;

/** How many clean runs are too many for chance, after `sightings` in `runs`. Any rate is taken as likely beforehand. */
export function runsToTrust(sightings: number, runs: number): number {
  let count = 0;
  for (let chance = 1; chance > risk && count < mostRuns; count++)
    chance *= (runs - sightings + 1 + count) / (runs + 2 + count);
  return count;
}

/** Runs of each side after which one sighting counts. The other side then misses a shared failure under 1 time in 100. */
export const runsToGiveUp = 50;

/**
 * Whether `sightings` in the `runs` of one side, against none in `otherRuns`, are too one-sided for chance. This is
 * Fisher's exact test, at the level that four failures against four passes just reach.
 */
export function isOneSided(sightings: number, runs: number, otherRuns: number): boolean {
  let odds = 1;
  for (let seen = 0; seen < sightings; seen++) odds *= (runs + otherRuns - seen) / (runs - seen);
  return Math.round(odds) >= 70;
}
