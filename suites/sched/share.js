// One step of nice changes the ratio by a quarter.
const TOLERANCE = 0.1;

/**
 * Holds the ratio of the CPU times that `share` printed against the ratio of the row's weights.
 * It takes the median over all stretches of at least half the run, which a few stalls do not move.
 */
export default function share(text, { vars }) {
  const readings = text
    .trim()
    .split('\n')
    .map((line) => line.split(' ').map(Number));
  const half = readings.length >> 1;
  const ratios = readings
    .flatMap(([rivalFrom, ownFrom], index) =>
      readings.slice(index + half).map(([rival, own]) => (rival - rivalFrom) / (own - ownFrom)),
    )
    .sort((a, b) => a - b);

  const found = ratios[ratios.length >> 1];
  const wanted = Number(vars.rival_weight) / Number(vars.weight);
  return (
    Math.abs(found / wanted - 1) <= TOLERANCE ||
    `CPU time was shared ${found.toFixed(2)} to 1; the weights say ${wanted.toFixed(2)} to 1`
  );
}
