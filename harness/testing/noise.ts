/** Seeded random numbers: uniform between 0 and 1, and standard normal. */
export function noise(seed) {
  let state = Math.imul(seed, 0x9e3779b9) | 1;
  const uniform = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  return { uniform, normal: () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform()) };
}

/**
 * Simulates the samples of one boot. They are log-normal around `level` with a spread of 10%, and one in 50 is up to 20
 * times as long. One random factor, whose spread is `drift`, scales all the samples of the boot.
 */
export function bootSamples({ uniform, normal }, { level = 1000, drift = 0.02, samples = 30 } = {}) {
  const luck = Math.exp(drift * normal());
  const interrupted = () => (uniform() < 0.02 ? 1 + 19 * uniform() : 1);
  return Array.from({ length: samples }, () => level * luck * Math.exp(0.1 * normal()) * interrupted());
}
