import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../../../base/errors.js';
import { containsDiff, patchText } from '../../../build/patches/patches.js';
import { noSettings } from '../../../build/sources/git-repository.js';
import { scratchFolder } from '../../../host/scratch.js';
import { attempt } from '../../../host/subprocess.js';

/** A patch, a cover letter or a reply. A bare diff counts as a mail with no headers. */
export interface Mail {
  /** The subject without its `[PATCH ...]` prefix. */
  subject: string;
  /** The file or other source of the mail, for messages. */
  origin: string;
  version: number;
  /** Whether its subject says "RESEND". */
  resend: boolean;
  /** The 2 and the 5 of `[PATCH 2/5]`. */
  number?: number;
  total?: number;
  /** Whether its subject starts with "Re:". */
  reply: boolean;
  /** Whether it has a mail's headers. */
  mailed?: boolean;
  /** Its Message-Id. */
  id?: string;
  /** The ids of the messages above it in its thread, the nearest first. */
  ancestors: string[];
  /** Its Date, in milliseconds. */
  date?: number;
  /** The earlier patch that this one replaces. */
  replaces?: Mail;
  /** The whole decoded mail, as Latin-1 in the format of `git format-patch`. */
  text: string;
  /** The end of `text` from the start of the diff. Empty if there is no diff. */
  diff: string;
}

const header = /^[!-9;-~]+:/;

/** Splits a mailbox. Some writers do not escape "From " in a body, so a separator needs a time and then a header. */
export function splitMailbox(text: string): string[] {
  return text.split(/^From \S+ .*\d\d:\d\d.*\n(?=[!-9;-~]+:)/m).filter((part) => part.trim() !== '');
}

/** The headers of a message, or nothing if the text is not one. */
function headersOf(text: string): string | undefined {
  const head = text.slice(0, text.indexOf('\n\n') + 1);
  const wellFormed = head.split('\n').every((line) => header.test(line) || /^([ \t]|$)/.test(line));
  return wellFormed && /^(Subject|From):/im.test(head) ? head : undefined;
}

function threadHeaders(head: string): Pick<Mail, 'id' | 'ancestors' | 'date'> {
  const value = (name: string): string => new RegExp(`^${name}:(.*(?:\\n[ \\t].*)*)`, 'im').exec(head)?.[1] ?? '';
  const ids = (name: string): string[] => value(name).match(/<[^<>\s]+>/g) ?? [];
  return {
    id: ids('Message-Id')[0],
    ancestors: [...new Set([...ids('In-Reply-To'), ...ids('References').reverse()])],
    date: Date.parse(value('Date')) || undefined,
  };
}

/** Reads `Re: [RFC PATCH net v2 03/10] subject`. */
export function parseSubject(
  whole: string,
): Pick<Mail, 'subject' | 'version' | 'resend' | 'number' | 'total' | 'reply'> {
  const prefix = /^(?:(?:\s*(?:re|aw|sv|fwd?):)*\s*\[[^\]]*\])*(?:\s*(?:re|fwd):)*\s*/i.exec(whole)?.[0] ?? '';
  const [, number, total] = /(?<![\d.])(\d+)\/(\d+)(?![\d.])/.exec(prefix) ?? [];
  return {
    subject: whole.slice(prefix.length).trim(),
    version: Number(/(?:\b|(?<=PATCH))v(\d+)(?![\d.])/i.exec(prefix)?.[1] ?? 1),
    resend: /resen[dt]|repost/i.test(prefix),
    number: number === undefined ? undefined : Number(number),
    total: total === undefined ? undefined : Number(total),
    reply: /(^|[\s\]])(re|aw|sv):/i.test(prefix),
  };
}

const fromDiffOn = (text: string): string =>
  containsDiff(text) ? text.slice(text.search(/^(diff |--- \S|@@ -\d)/m)) : '';

/** Reads one message with `git mailinfo`, which undoes MIME: encoded headers, quoted-printable, base64 and attachments. */
export async function readMail(text: string, origin: string, signal: AbortSignal): Promise<Mail> {
  const head = headersOf(text);
  if (!head) return { ...parseSubject(''), subject: origin, origin, ancestors: [], text, diff: fromDiffOn(text) };

  await using scratch = await scratchFolder();
  const env = { ...noSettings, GIT_DIR: scratch.path };
  const options = { cwd: scratch.path, env, input: Buffer.from(text, 'latin1'), signal };
  const decode = (...flags: string[]) => attempt('git', ['mailinfo', '-k', ...flags, 'message', 'patch'], options);
  // A reply in a character set that git cannot convert must not stop the series from being read.
  const converted = await decode();
  const { exitCode, stdout, stderr } = converted.exitCode === 0 ? converted : await decode('-n');
  const field = (name: string): string => new RegExp(`^${name}: (.*)`, 'm').exec(stdout)?.[1] ?? '';
  if (exitCode !== 0 && !stderr.startsWith('error: empty patch'))
    throw new UsageError(`${origin}: cannot read the mail "${field('Subject')}": ${stderr.trim()}`);

  const [message = '', patch = ''] = ['message', 'patch'].map((name) =>
    readFileSync(join(scratch.path, name), 'latin1'),
  );
  const author = field('Email') && `From: ${field('Author')} <${field('Email')}>\n`;
  const headers = Buffer.from(`${author}Subject: ${field('Subject')}\n\n`).toString('latin1');
  // Base64 keeps the CRLF that mail has on the wire.
  const whole = patchText(Buffer.from(headers + message + patch, 'latin1'), origin);
  const parsed = parseSubject(field('Subject'));
  const subject = parsed.subject || origin;
  return { ...parsed, subject, origin, mailed: true, ...threadHeaders(head), text: whole, diff: fromDiffOn(whole) };
}
