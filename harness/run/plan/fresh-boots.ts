import type { TestEnvironment } from './prepare.js';

/** A bench that boots for every run. Runs from one snapshot share its luck, so they cannot tell how often a boot goes wrong. */
export function withFreshBoots(bench: TestEnvironment): TestEnvironment {
  const { target } = bench;
  return { ...bench, target: { ...target, prepare: (plan) => target.prepare({ ...plan, cold: true }) } };
}
