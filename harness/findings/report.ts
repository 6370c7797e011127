import type { FindingKind } from '../spec/suite/finding-kinds.js';
/** A code address as the kernel prints it: `func+0x1c/0x40 [module]`, or a bare address. */
export interface RawFrame {
  symbol?: string;
  offset?: number;
  size?: number;
  module?: string;
  address?: bigint;
  /** Whether the address is the instruction itself, as in `RIP:`, rather than a return address. */
  exact?: boolean;
  /** Whether the frame stands for the whole function rather than one instruction. */
  whole?: boolean;
}

/** One defect as the log describes it, before its addresses are resolved to source lines. */
export interface Report {
  kind: FindingKind;
  /** The title is the same in every run: it has no address, offset, pid, CPU or count. */
  title: string;
  /** The report's lines, without those that other callers printed meanwhile. */
  text: string;
  /** The index of the report's first line in the log. */
  index: number;
  /** The stack that locates the defect, innermost first. */
  frames: RawFrame[];
  /** The source line, if the report itself names one. */
  location?: { file: string; line: number; module?: string };
  /** The call that armed a timer which outlived its module. It takes the place of the stack's line. */
  armedAt?: RawFrame;
  /** The stack that freed an object. Its line is used if only the kernel's own code touched the object afterwards. */
  freedBy?: RawFrame[];
  /** If there is no `location`, a module's only call to one of these kernel functions is used. */
  calls?: RegExp;
  /** The error of a tool that kept kernrig from finding the source line. */
  unplaced?: string;
  /** Whether the kernel may stop responding after this report. */
  fatal: boolean;
}

export interface ModuleSymbols {
  /** The name as the kernel spells it, with underscores. */
  name: string;
  /** The .ko file, with its debug information. */
  file: string;
  /** The user's folder. */
  sourceDir: string;
  /** The copy that Kbuild compiled. Paths in the log and in the debug information start with it. */
  buildDir: string;
  /** Set for one of the kernel's own modules. Its two folders are the kernel's, where later builds change the files. */
  readKernelSource?(path: string): string | undefined;
  /** The section addresses of each load, oldest first. An entry is empty if they were not recorded. */
  loads: Record<string, bigint>[];
}

export interface Symbols {
  vmlinux?: string;
  /** Reads a file of the kernel's source, given its path within the tree. */
  readKernelSource: (path: string) => Promise<string | undefined>;
  /** Folders that paths of the kernel's debug information start with. */
  kernelDirs: string[];
  modules: ModuleSymbols[];
}
