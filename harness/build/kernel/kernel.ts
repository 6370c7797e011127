import type { BuildTree } from '../cache/cache.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import type { Diagnostics } from './compiler-warnings.js';
import type { InTreeModules } from './in-tree-modules.js';
import type { KernelConfig } from './kconfig/config.js';
import type { OptionNames } from './kconfig/near-miss.js';

/** How virtio devices are attached. */
export type Bus = 'mmio' | 'pci';

/** A kernel's whole source, patches included. */
export interface KernelTree {
  /** Names the content. */
  id: string;
  /** Locks the build tree for some work, with that source in its `src/`. */
  visit<T>(work: (tree: BuildTree) => Promise<T>): Promise<T>;
}

/** A kernel that is ready to boot and to build modules for. */
export interface Kernel {
  /** Names the image. */
  id: string;
  release: string;
  source: string;
  commit?: string;
  /** Absent for a finished kernel that no profile was asked of. */
  profile?: string;
  toolchain: Toolchain;
  /** The compiler that built it, as results show it. */
  builtWith: string;
  image: string;
  vmlinux?: string;
  config: KernelConfig;
  optionNames(): OptionNames;
  /** Default: `mmio`. With `pci` it gets a whole PC, ACPI included. */
  bus?: Bus;
  inTreeModules: InTreeModules;
  /** Whether the modules that are built for it count their lines, for gcov. */
  coverage?: boolean;
  /** Names what modules are built against; kernels that differ only inside .c files share it. */
  headersId: string;
  /** The folder for `make -C`. */
  headers(): Promise<string>;
  /** The folders that paths in its debug information start with. */
  debugFolders: string[];
  /** What the compiler says of some files. If its build passed them over, they are compiled again. */
  diagnostics?(paths: string[]): Promise<Diagnostics | undefined>;
  /** Absent for a finished kernel. */
  tree?: KernelTree;
  /** A file of its source, patches included, if that is still at hand. */
  readSource(path: string): string | undefined;
}
