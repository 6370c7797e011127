import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { displayPath } from './display-path.js';
import { errorCode, errorText, UsageError } from './errors.js';

export function readUserFile(path: string, limitMiB: number): Buffer {
  const refuse = (why: string): UsageError => new UsageError(`${displayPath(path)}: ${why}`);
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw refuse(stats.isDirectory() ? 'is a folder, not a file' : 'is not a regular file');
    if (stats.size > limitMiB * 2 ** 20) throw refuse(`is larger than the limit of ${limitMiB} MiB`);
    return readFileSync(path);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw refuse(errorCode(error) === 'ENOENT' ? 'no such file' : errorText(error));
  }
}

/** The encoding that a byte order mark declares, or UTF-8 if there is no mark. */
export const declaredEncoding = (bytes: Buffer): string => getBOMEncoding(bytes) ?? 'utf-8';

function refuseCharacter(character: string, text: string, path: string, why: string): void {
  if (!text.includes(character)) return;
  const lines = text.slice(0, text.indexOf(character)).split(/\r\n?|\n/);
  const place = `${displayPath(path)}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  throw new UsageError(`${place}: ${why}; save the file as UTF-8`);
}

export function refuseNul(text: string, path: string): void {
  refuseCharacter('\0', text, path, 'a NUL byte: the file is binary, UTF-32, or UTF-16 without a byte order mark');
}

/** Decodes UTF-8, or UTF-16 with a byte order mark. An error gives the line and column of a bad byte. */
export function decodeText(bytes: Buffer, path: string): string {
  const text = legacyHookDecode(bytes);
  refuseNul(text, path);
  // The decoder turns invalid bytes into U+FFFD, but valid UTF-8 may contain that character too.
  if (!isUtf8(bytes)) refuseCharacter('\ufffd', text, path, 'this is not valid UTF-8');
  return text;
}

/** Reads a suite, a profile or a config fragment, and turns every line ending into `\n`. */
export function readText(path: string): string {
  return decodeText(readUserFile(path, 1), path).replace(/\r\n?/g, '\n');
}
