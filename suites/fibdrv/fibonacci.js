// The truth, by other means than the driver's: Lucas numbers, and the engine's BigInt.

/** [F(k), L(k)] */
function withLucas(k) {
  if (k === 0) return [0n, 2n];
  const half = k >> 1;
  const [f, l] = withLucas(half);
  const [evenF, evenL] = [f * l, l * l - (half % 2 === 0 ? 2n : -2n)];
  return k % 2 === 0 ? [evenF, evenL] : [(evenF + evenL) / 2n, (5n * evenF + evenL) / 2n];
}

/** F(k), as a bigint. */
export function fibonacci(k) {
  return withLucas(k)[0];
}

/** The first k whose F(k) does not fit in that many limbs. */
export function firstPast(limbs) {
  // A limb lasts for a little over 92.18 steps, so this starts short of the answer.
  let k = Math.floor(limbs * 92.18);
  const bound = 1n << BigInt(64 * limbs);
  for (let [a, b] = [fibonacci(k), fibonacci(k + 1)]; a < bound; [a, b] = [b, a + b]) k++;
  return k;
}
