import type { KconfigOption } from '../../../spec/project/kconfig-option.js';

/** A kernel's options by name, without `CONFIG_`. Those that are not set are absent. */
export type KernelConfig = ReadonlyMap<string, string>;

export function parseConfig(text: string): KernelConfig {
  return new Map(
    [...text.matchAll(/^CONFIG_(\w+)=(.*)$/gm)].map(([, name, value]) => [name as string, value as string]),
  );
}

/** Whether an option has the wanted value. Numbers are compared by value. */
export function hasOption(config: KernelConfig, { name, value }: Pick<KconfigOption, 'name' | 'value'>): boolean {
  const actual = config.get(name) ?? 'n';
  const numeric = /^(\d+|0x[0-9a-f]+)$/i;
  return actual === value || (numeric.test(actual) && numeric.test(value) && BigInt(actual) === BigInt(value));
}

/** Keeps the last setting of each option, at that setting's position. */
export function mergeOptions<Option extends Pick<KconfigOption, 'name'>>(options: readonly Option[]): Option[] {
  const merged = new Map<string, Option>();
  for (const option of options) {
    merged.delete(option.name);
    merged.set(option.name, option);
  }
  return [...merged.values()];
}
