import type { FindingKind } from '../spec/suite/finding-kinds.js';
export interface Frame {
  function: string;
  module?: string;
  file?: string;
  line?: number;
}

/** A report placed in the source. */
export interface Finding {
  kind: FindingKind;
  title: string;
  report: string;
  /** The innermost frame in the code under test, relative to its module's folder or the kernel tree. */
  file?: string;
  line?: number;
  /** Where that file is from the working folder, if it is a module's. */
  path?: string;
  /** The text of that line. */
  source?: string;
  /** The failure of a tool that kept kernrig from finding the place. */
  unplaced?: string;
  stack: Frame[];
}
