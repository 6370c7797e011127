import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../../base/digest.js';
import { attempt } from '../../host/subprocess.js';
import { writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { scanFolder, syncFolder } from '../modules/folder-content.js';
import { claimContent, contentRecord } from './copy-records.js';
import { noRepository } from './git-repository.js';
import type { SourceCode } from './source-code.js';

export function isKernelTree(folder: string): boolean {
  return ['Kconfig', 'Makefile', 'arch'].every((name) => existsSync(join(folder, name)));
}

/** A user's working tree, uncommitted edits included. It is only read. */
export async function folderSource(path: string, context: BuildContext): Promise<SourceCode> {
  const content = await scanFolder(path, 'kernel', context);
  const head = existsSync(join(path, '.git'))
    ? await attempt('git', ['-C', path, 'rev-parse', 'HEAD'], { env: noRepository })
    : undefined;
  return {
    family: path,
    id: digest(content),
    description: path,
    commit: head?.exitCode === 0 ? head.stdout.trim() : undefined,
    incremental: true,
    async checkOut(folder: string, records: string): Promise<void> {
      using _task = context.progress.task(`copying what changed in ${path}`);
      await syncFolder(path, folder, content, await claimContent(folder, records, context), context.signal);
      writeJson(contentRecord(records), content);
    },
  };
}
