import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError } from '../../../base/errors.js';
import { scratchFolder } from '../../../host/scratch.js';
import { attempt } from '../../../host/subprocess.js';
import { mailsIn, mailsInFile, patchFilesIn } from './files.js';
import type { Mail } from './mail.js';

/** Matches `<id@host>`, `id@host` or an archive's link to a message, but not a patch file with an @ in its name. */
export function isMessageId(text: string): boolean {
  if (/^https?:\/\/\S+\/\S+(@|%40)/.test(text) || /^<\S+@\S+>$/.test(text)) return true;
  return /^[^\s/@]+@[\w.-]+$/.test(text) && !/\.(patch|diff|eml|mbox|mbx|gz)$/.test(text);
}

/** A message's whole thread, from the archive that the user's b4 is set up for. */
export async function fetchThread(id: string, signal: AbortSignal): Promise<Mail[]> {
  await using scratch = await scratchFolder();
  const args = ['mbox', '--outdir', scratch.path, '--mbox-name', 'thread', '--', id];
  const { exitCode, stderr } = await attempt('b4', args, { signal, env: { LC_ALL: 'C.UTF-8' } });
  const saved = join(scratch.path, 'thread');
  if (exitCode !== 0 || !existsSync(saved))
    throw new EnvironmentError(`b4 cannot fetch ${id}: ${stderr.trim().split('\n').at(-1)}`);
  if (statSync(saved).isFile()) return mailsIn(readFileSync(saved), id, signal);
  // With b4.save-maildirs, it is a maildir.
  return (await Promise.all(patchFilesIn(saved).map((file) => mailsInFile(file, signal)))).flat();
}
