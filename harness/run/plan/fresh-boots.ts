import type { TestEnvironment } from './prepare.js';

/**
 * Boots a new kernel for every trial. Trials from one snapshot share one boot, so they cannot show how often a boot
 * fails.
 */
export function withFreshBoots(environment: TestEnvironment): TestEnvironment {
  const { target } = environment;
  return { ...environment, target: { ...target, prepare: (plan) => target.prepare({ ...plan, cold: true }) } };
}
