import type { FindingKind } from '../spec/suite/finding-kinds.js';
/** A code address as the kernel prints it: `func+0x1c/0x40 [module]`, or a bare address. */
export interface RawFrame {
  symbol?: string;
  offset?: number;
  size?: number;
  module?: string;
  address?: bigint;
  /** The instruction itself, as in `RIP:`, rather than a return address. */
  exact?: boolean;
  /** The function as a whole is meant, and none of its instructions. */
  whole?: boolean;
}

/** One defect as the log tells it, before any file is read. */
export interface Report {
  kind: FindingKind;
  /** The same from run to run: no address, offset, pid, CPU or count. */
  title: string;
  /** The report's lines, without those that other callers printed meanwhile. */
  text: string;
  /** Where its first line stands in the parsed log. */
  index: number;
  /** The stack that places the defect, innermost first. */
  frames: RawFrame[];
  /** The place, where the report itself names one. */
  location?: { file: string; line: number; module?: string };
  /** Kernel functions. With no other clue, a module's only call to one of them is the place. */
  calls?: RegExp;
  /** The failure of a tool that kept kernrig from finding the place. */
  unplaced?: string;
  /** The kernel cannot be trusted to answer after it. */
  fatal: boolean;
}

export interface ModuleSymbols {
  /** As the kernel spells it, with underscores. */
  name: string;
  /** The .ko file, with its debug information. */
  file: string;
  /** The user's folder. */
  sourceDir: string;
  /** The copy that Kbuild compiled, which paths in the log and the debug information start with. */
  buildDir: string;
  /** Section addresses of each load, oldest first; empty where they were not recorded. */
  loads: Record<string, bigint>[];
}

/** What is needed to turn addresses into lines. */
export interface Symbols {
  vmlinux?: string;
  /** Reads a file of the kernel's source, given its path within the tree. */
  readKernelSource: (path: string) => Promise<string | undefined>;
  /** Folders that paths of the kernel's debug information start with. */
  kernelDirs: string[];
  modules: ModuleSymbols[];
}
