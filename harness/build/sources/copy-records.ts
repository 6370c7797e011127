import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { readJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { type Content, scanFolder } from '../modules/folder-content.js';

// A user's folder and its commits share one build tree, which is synced now from the folder and now by git. Each way
// has its own record of what the copy holds, which is false once the other has been at work.

const indexRecord = (records: string): string => join(records, 'index');

/** Where a sync from a folder notes the content that it left. */
export const contentRecord = (records: string): string => join(records, 'content.json');

/** What the copy holds, for a sync from a folder that is about to change it. */
export async function claimContent(copy: string, records: string, context: BuildContext): Promise<Content> {
  const known = existsSync(indexRecord(records)) ? undefined : readJson<Content>(contentRecord(records));
  rmSync(indexRecord(records), { force: true });
  return known ?? scanFolder(copy, 'kernel', context);
}

/** The index file, for git that is about to change the copy. It exists only if it is still true. */
export function claimIndex(records: string): string {
  if (existsSync(contentRecord(records)))
    for (const record of [indexRecord(records), contentRecord(records)]) rmSync(record, { force: true });
  return indexRecord(records);
}
