import { packageFile } from '../package-files.js';
import { type KconfigOption, readFragment } from '../spec/kconfig-option.js';
import { Problems } from '../spec/problems.js';
import type { Profile } from '../spec/profile.js';

/** Those options of a built-in fragment that a profile says nothing of. One that has them all stays the same kernel. */
export function optionsLacking(profile: Pick<Profile, 'options'>, fragment: string): KconfigOption[] {
  const problems = new Problems();
  const needed = readFragment(packageFile('kernel-configs', fragment), problems);
  problems.check();
  return needed.filter(({ name }) => !profile.options.some((option) => option.name === name));
}
