import type { Cell } from '../spec/project/cell.js';

/** A figure without and with a series. */
export interface BothSides {
  base: number;
  patched: number;
}

/** A compiler's warning, placed in a file that a patch touches. */
export interface CompilerWarning {
  file: string;
  line?: number;
  message: string;
}

/** What a series does to one kernel, short of running it. Sizes are in bytes. */
export interface BuildChange {
  /** Without its command line, which changes no kernel. */
  cell?: Cell;
  profile?: string;
  toolchain: string;
  text: BothSides;
  image: BothSides & { name: string };
  /** Those whose size changed, the largest change first; 0 where a side has none of the name. */
  functions: (BothSides & { name: string })[];
  /** The new ones only. */
  warnings: CompilerWarning[];
  /** Files that the series touches and whose changes this kernel leaves out, so that nothing tested them. */
  uncompiled: string[];
  /** For each of those, what would build it: "needs CONFIG_EXT4_FS=y". */
  remedies?: Record<string, string>;
  /** False if the series has something to build, and none of that is in this kernel or in the selftests that ran. */
  reached?: boolean;
}

/** One remark of checkpatch.pl. */
export interface Advice {
  level: 'error' | 'warning' | 'check';
  type: string;
  message: string;
  file?: string;
  line?: number;
}

export interface PatchResult {
  subject: string;
  /** The patch as it was applied, relative to the results' folder. */
  file: string;
  /** Absent if checkpatch did not run. */
  checkpatch?: Advice[];
  /** With `--each`: whether the series up to here breaks nothing. Absent after the first that fails. */
  status?: 'pass' | 'fail';
  message?: string;
}

/** `validation` in results.json. */
export interface Validation {
  title: string;
  patches: PatchResult[];
  builds: BuildChange[];
  /** What a reader should know of how the input was read, and of what could not be compared. */
  notes: string[];
  /** The release of kernrig, and the computer that it ran on. */
  kernrig: string;
  host: string;
}
