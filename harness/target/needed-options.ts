import { packageFile } from '../base/package-files.js';
import { type KconfigOption, readFragment } from '../spec/project/kconfig-option.js';
import type { Profile } from '../spec/project/profile.js';
import { Problems } from '../spec/yaml/problems.js';

/** Those options of a built-in fragment that a profile says nothing of. One that has them all stays the same kernel. */
export function optionsLacking(profile: Pick<Profile, 'options'>, fragment: string): KconfigOption[] {
  const problems = new Problems();
  const needed = readFragment(packageFile('kernel-configs', fragment), problems);
  problems.check();
  return needed.filter(({ name }) => !profile.options.some((option) => option.name === name));
}

/** The same, for what a kernel can do without: a finished one is not refused for it, so the caller must look. */
export function optionsIfPossible(profile: Pick<Profile, 'options'>, fragment: string): KconfigOption[] {
  return optionsLacking(profile, fragment).map((option) => ({ ...option, optional: true }));
}
