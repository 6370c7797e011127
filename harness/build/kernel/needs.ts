import type { KconfigOption } from '../../spec/project/kconfig-option.js';

/** What the code under test needs of a kernel. kernrig turns on the options for all of it, with their dependencies. */
export interface KernelNeeds {
  /** The options that the user asked for. It is an error if the kernel cannot have one. */
  required?: KconfigOption[];
  /** The names of options that the code seems to need. Each becomes a module if it can, and is left out if it cannot be had. */
  inferred?: string[];
  /** Further such options, which a module's build on the kernel without them has shown to be needed. */
  forSymbols?: string[];
  /** The names of the kernel's own modules. */
  modules?: string[];
  /** Files of the kernel's source that must be compiled. */
  files?: string[];
  /** The folders of selftests that will run. The kernel's source tells what they wish for. */
  selftests?: string[];
  /** Asks for the full base even if no core option is needed. */
  full?: boolean;
}

/** The needs of several things together, in a fixed order, so that equal needs name the same kernel. */
export function mergeNeeds(...parts: KernelNeeds[]): KernelNeeds {
  const names = (key: Exclude<keyof KernelNeeds, 'required' | 'full'>): string[] =>
    [...new Set(parts.flatMap((part) => part[key] ?? []))].sort();
  return {
    required: parts.flatMap(({ required = [] }) => required),
    inferred: names('inferred'),
    forSymbols: names('forSymbols'),
    modules: names('modules'),
    files: names('files'),
    selftests: names('selftests'),
    full: parts.some(({ full }) => full),
  };
}

/** Identifies some needs. It is undefined if nothing is needed. */
export function needsKey(needs: KernelNeeds): string | undefined {
  const { required = [], forSymbols = [], selftests = [], ...rest } = mergeNeeds(needs);
  const parts = [required.map(({ name, value }) => `${name}=${value}`), ...Object.values(rest), ...forSymbols];
  if (selftests.length > 0) parts.push(selftests);
  return parts.flat().some(Boolean) ? JSON.stringify(parts) : undefined;
}
