import { readText } from '../../base/text-file.js';
import { type KconfigOption, readFragment } from '../../spec/project/kconfig-option.js';
import type { Profile } from '../../spec/project/profile.js';
import { Problems } from '../../spec/yaml/problems.js';

/** The file that `--kconfig` names: the text of a whole `.config`, or the options of a fragment. */
export interface UserConfig {
  whole?: string;
  options: KconfigOption[];
}

/** Kconfig writes this header and this option into every `.config`, and nobody writes them into a fragment. */
const writtenByKconfig = /^# Automatically generated file; DO NOT EDIT\.|^CONFIG_CC_VERSION_TEXT=/m;

export function readUserConfig(file: string | undefined): UserConfig {
  if (file === undefined) return { options: [] };
  const text = readText(file);
  if (writtenByKconfig.test(text)) return { whole: text, options: [] };
  const problems = new Problems();
  const options = readFragment(file, problems);
  problems.check();
  return { options };
}

/** A distribution's config names key files that only its own build has, and may refuse unsigned modules. */
const withoutKeys = `
CONFIG_SYSTEM_TRUSTED_KEYS=""
CONFIG_SYSTEM_REVOCATION_KEYS=""
CONFIG_MODULE_SIG_KEY="certs/signing_key.pem"
# CONFIG_MODULE_SIG_FORCE is not set
`;

/** Puts a profile on top of the user's `.config`. What the guest profile turns off only to save build time stays as it is. */
export function onOwnConfig(profile: Profile, config: string): Profile {
  const options = profile.options.filter(
    (it) => profile.defining.includes(it) || (it.value !== 'n' && it.name !== 'NR_CPUS'),
  );
  return { ...profile, base: { config: config + withoutKeys }, options, core: [] };
}
