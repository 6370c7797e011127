/** Judges four games in a row, of which only the second had the probe on. */
export default function probeOff(text) {
  const games = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  if (games.length !== 4) return `${games.length} games, not 4`;
  const [before, probed, after, last] = games;

  for (const { rounds, samples, probeSwitches, playerSwitches } of [before, after, last]) {
    if (playerSwitches < 2 * rounds) return `${rounds} rounds took only ${playerSwitches} switches`;
    if (samples.length > 0 || probeSwitches > 0) {
      return `with the probe off: ${samples.length} samples of ${probeSwitches} switches`;
    }
  }
  const seen = probed.probeTotal - before.probeTotal;
  if (seen < 2 * probed.rounds) return `with the probe on, its total rose by only ${seen}`;
  return (
    last.probeTotal === after.probeTotal ||
    `between games, the probe's total went from ${after.probeTotal} to ${last.probeTotal}`
  );
}
