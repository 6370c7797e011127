import { existsSync, readdirSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { displayPath } from '../../../base/display-path.js';
import { errorText, UsageError } from '../../../base/errors.js';
import { readText, readUserFile } from '../../../base/text-file.js';
import { patchText } from '../../../build/patches/patches.js';
import { type Mail, readMail, splitMailbox } from './mail.js';

const limitMiB = 256;

function unzipped(bytes: Buffer, origin: string): Buffer {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: limitMiB * 2 ** 20 });
  } catch (error) {
    throw new UsageError(`${origin}: cannot be unpacked as gzip of up to ${limitMiB} MiB: ${errorText(error)}`);
  }
}

/** Reads a diff, a mail or a mailbox, which may be gzipped. */
export async function mailsIn(bytes: Buffer, origin: string, signal: AbortSignal): Promise<Mail[]> {
  const mails: Mail[] = [];
  for (const text of splitMailbox(patchText(unzipped(bytes, origin), origin)))
    mails.push(await readMail(text.replace(/^\n+/, ''), origin, signal));
  return mails;
}

/** Reads a file, a pipe such as the shell's `<(...)`, or stdin for `-`. */
export async function mailsInFile(path: string, signal: AbortSignal): Promise<Mail[]> {
  if (path === '-') return mailsIn(await buffer(process.stdin), 'stdin', signal);
  const piped = statSync(path, { throwIfNoEntry: false })?.isFIFO();
  return mailsIn(piped ? await readFile(path, { signal }) : readUserFile(path, limitMiB), displayPath(path), signal);
}

const filesIn = (folder: string): string[] =>
  readdirSync(folder)
    .filter((name) => !name.startsWith('.') && statSync(join(folder, name), { throwIfNoEntry: false })?.isFile())
    .sort(new Intl.Collator('en', { numeric: true }).compare)
    .map((name) => join(folder, name));

/** The files that quilt's `series` lists, in its order, if a folder has one. */
export function quiltSeries(folder: string): string[] | undefined {
  const list = join(folder, 'series');
  if (!statSync(list, { throwIfNoEntry: false })?.isFile()) return undefined;
  return readText(list)
    .split('\n')
    .flatMap((line, at) => {
      const [name, ...flags] = line
        .replace(/(^|\s)#.*/, '')
        .trim()
        .split(/\s+/);
      const unknown = flags.find((flag) => !/^-p[01]$/.test(flag));
      if (unknown)
        throw new UsageError(`${displayPath(list)}:${at + 1}: cannot take "${unknown}" after a patch's name`);
      return name ? [join(folder, name)] : [];
    });
}

/** Lists the patches and mails in a folder or a maildir by name, and ignores other files. */
export function patchFilesIn(folder: string): string[] {
  const maildir = ['cur', 'new'].map((name) => join(folder, name));
  if (maildir.every((path) => existsSync(path))) return maildir.flatMap(filesIn);
  const files = filesIn(folder).filter((path) => /\.(patch|diff|eml|mbox|mbx|cover)(\.gz)?$/i.test(path));
  if (files.length === 0) throw new UsageError(`${displayPath(folder)} holds no .patch, .diff, .eml or .mbox file`);
  return files;
}
