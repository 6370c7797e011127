/**
 * Holds the output of `mysyscall --raw` against itself and against the scheduler's own counters.
 * `sampled` is the least share of passes with a sample; `disturbed` says that some must lack one.
 */
export default function figures(text, { with: wanted }) {
  const game = JSON.parse(text);
  const passes = 2 * game.rounds;
  const { samples, probeSwitches, playerSwitches, systemSwitches } = game;
  const missed = passes - samples.length;
  const counted = `${samples.length} samples for ${passes} passes`;

  if (missed < 0 || samples.length < passes * Number(wanted.sampled)) return counted;
  if (wanted.disturbed && missed === 0) return `${counted}, though another task shared the CPU`;
  // A pass goes unsampled only by way of a third task, which takes one more switch at least.
  if (probeSwitches < passes + missed) return `${counted}, yet only ${probeSwitches} switches`;
  if (playerSwitches < passes) return `getrusage saw ${playerSwitches} of ${passes} switches`;
  if (probeSwitches > systemSwitches) {
    return `the probe saw ${probeSwitches} switches, and /proc/stat only ${systemSwitches}`;
  }

  const probed = samples.reduce((sum, [ticks, overhead]) => sum + ticks + overhead, 0);
  if (probed >= game.ticks) return `the samples add up to ${probed} ticks, in a game of ${game.ticks}`;
  const megahertz = (1000 * game.ticks) / game.ns;
  if (!(megahertz >= 1 && megahertz <= 10_000)) return `the counter runs at ${megahertz} MHz`;

  // A probe around nothing would be the longer as often as the shorter. A coarse counter gives ties.
  const longer = samples.filter(([ticks, overhead]) => ticks > overhead).length;
  const shorter = samples.filter(([ticks, overhead]) => ticks < overhead).length;
  return longer > 2 * shorter || `${longer} samples are longer than the empty probe, and ${shorter} are shorter`;
}
