import type { BuildTree } from '../cache/cache.js';
import type { Instrumentation } from '../modules/instrument/thunks.js';
import type { PatchedTree } from '../sources/patched-tree.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import type { Diagnostics } from './compiler-warnings.js';
import type { InTreeModules } from './in-tree-modules.js';
import type { KernelConfig } from './kconfig/config.js';
import type { Fit } from './kconfig/fit.js';
import type { OptionNames } from './kconfig/near-miss.js';

/** How virtio devices are attached. */
export type Bus = 'mmio' | 'pci';

/** A kernel's whole source, patches included. */
export interface KernelTree {
  /** A digest of the content. */
  id: string;
  /** Runs `work` with the build tree locked and this source in its `src/`. */
  withTree<T>(work: (tree: BuildTree & PatchedTree) => Promise<T>): Promise<T>;
}

/** A kernel that is ready to boot and to build modules for. */
export interface Kernel {
  /** A digest of the image. */
  id: string;
  /** The key of its artifact. A finished kernel has none. */
  cacheKey?: string;
  release: string;
  source: string;
  commit?: string;
  /** Absent for a finished kernel, unless the user named a profile. */
  profile?: string;
  toolchain: Toolchain;
  /** The compiler that built the kernel, as results show it. */
  builtWith: string;
  image: string;
  vmlinux?: string;
  config: KernelConfig;
  optionNames(): OptionNames;
  /** The default is `mmio`. With `pci` the guest is a full PC with ACPI. */
  bus?: Bus;
  /** How the kernel was fitted to the code. A finished kernel has none. */
  fit?: Fit;
  inTreeModules: InTreeModules;
  /** Whether a distribution built it, and kernrig boots it. */
  distributed?: boolean;
  /** Whether modules are built with gcov instrumentation. */
  coverage?: boolean;
  /** The hooks of guest/probe that modules are built to call. */
  instrumentation?: Instrumentation;
  /** A digest of the headers. Kernels that differ only in .c files share it. */
  headersId: string;
  /** The folder for `make -C`. */
  headers(): Promise<string>;
  /** The folders that paths in its debug information start with. */
  debugFolders: string[];
  /** Returns the warnings for some files, and recompiles them if the build skipped them. */
  diagnostics?(paths: string[]): Promise<Diagnostics | undefined>;
  /** Whether it has patches besides the project's own. Its scripts must then not run outside the sandbox. */
  hasSeries?: boolean;
  /** Absent for a finished kernel. */
  tree?: KernelTree;
  /** The user's source folder that a finished kernel was built from. */
  sourceFolder?: string;
  /** Reads a file of the patched source, if that is still available. */
  readSource(path: string): string | undefined;
}
