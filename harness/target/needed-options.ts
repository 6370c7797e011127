import { packageFile } from '../base/package-files.js';
import { type KconfigOption, readFragment } from '../spec/project/kconfig-option.js';
import type { Profile } from '../spec/project/profile.js';
import { Problems } from '../spec/yaml/problems.js';

/** The options of a built-in fragment that a profile does not set. A profile that sets them all keeps its kernel. */
export function optionsLacking(profile: Pick<Profile, 'options'>, fragment: string): KconfigOption[] {
  const problems = new Problems();
  const needed = readFragment(packageFile('kernel-configs', fragment), problems);
  problems.check();
  return needed.filter(({ name }) => !profile.options.some((option) => option.name === name));
}

/**
 * The same options, marked as optional. A finished kernel is not refused for lacking them, so the caller must check.
 */
export function optionsIfPossible(profile: Pick<Profile, 'options'>, fragment: string): KconfigOption[] {
  return optionsLacking(profile, fragment).map((option) => ({ ...option, optional: true }));
}
