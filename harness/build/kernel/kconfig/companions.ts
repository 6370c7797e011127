import type { KconfigOption } from '../../../spec/project/kconfig-option.js';

export type Setting = Pick<KconfigOption, 'name' | 'value'>;

/**
 * The settings that go with a subsystem when kernrig turns it on. They replace defaults that cost build time, or that
 * add code to vmlinux. Code that needs such a default still gets it.
 */
const companions: Record<string, Record<string, string>> = {
  // Without its filter, the media subsystem turns on hundreds of tuner and sensor drivers.
  MEDIA_SUPPORT: { MEDIA_SUPPORT_FILTER: 'y' },
};

export function companionsOf(added: Iterable<string>): Setting[] {
  return [...added].flatMap((it) => Object.entries(companions[it] ?? {}).map(([name, value]) => ({ name, value })));
}

/** Keeps `.config` out of vmlinux, so that kernels which differ only in their modules share an image and a snapshot. */
export const configAsModule: Setting = { name: 'IKCONFIG', value: 'm' };
