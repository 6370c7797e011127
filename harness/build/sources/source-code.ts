/** One exact state of a kernel's source. */
export interface SourceCode {
  /** Sources of one family share a build tree, so that going from one to the next is incremental. */
  family: string;
  /** A digest or commit that identifies the content. */
  id: string;
  /** The name in results, after resolving: `next-20261224` for `next`. */
  description: string;
  commit?: string;
  /** Whether `checkOut` can update an earlier state of the family; if not, it always gets an empty folder. */
  incremental: boolean;
  /** Puts this source in `folder`. It may keep state in `records`, which is emptied whenever `folder` is. */
  checkOut(folder: string, records: string): Promise<void>;
}
