import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { readJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { type FolderContent, scanFolder } from '../modules/folder-content.js';

// A user's folder and its commits share one build tree, which is updated either by copying or by git. Each method keeps
// its own record of the tree's content, and that record goes stale when the other method runs.

const indexRecord = (records: string): string => join(records, 'index');

export const contentRecord = (records: string): string => join(records, 'content.json');

/** Call before copying: returns the tree's content, and invalidates git's index. */
export async function claimContent(copy: string, records: string, context: BuildContext): Promise<FolderContent> {
  const known = existsSync(indexRecord(records)) ? undefined : readJson<FolderContent>(contentRecord(records));
  rmSync(indexRecord(records), { force: true });
  return known ?? scanFolder(copy, 'kernel', context);
}

/** Call before git updates the tree: returns the index's path, and deletes the index if it is stale. */
export function claimIndex(records: string): string {
  if (existsSync(contentRecord(records)))
    for (const record of [indexRecord(records), contentRecord(records)]) rmSync(record, { force: true });
  return indexRecord(records);
}
