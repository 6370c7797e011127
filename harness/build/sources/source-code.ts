/** One exact state of a kernel's source. */
export interface SourceCode {
  /** Sources of one family share a build tree, so that going from one to the next is incremental. */
  family: string;
  /** Names the content. */
  id: string;
  /** As results show it, with a moving name resolved: `next-20261224`. */
  description: string;
  commit?: string;
  /** Whether `checkOut` can update an earlier state of the family; if not, it always gets an empty folder. */
  incremental: boolean;
  /** Makes `folder` hold this state. `records` is for its own use, and is emptied whenever `folder` is. */
  checkOut(folder: string, records: string): Promise<void>;
}
