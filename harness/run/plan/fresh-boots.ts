import type { TestEnvironment } from './prepare.js';

/** A environment that boots for every run. Runs from one snapshot share its luck, so they cannot tell how often a boot goes wrong. */
export function withFreshBoots(environment: TestEnvironment): TestEnvironment {
  const { target } = environment;
  return { ...environment, target: { ...target, prepare: (plan) => target.prepare({ ...plan, cold: true }) } };
}
