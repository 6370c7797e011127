import { readFileSync, statSync } from 'node:fs';
import { displayPath } from './display-path.js';
import { errorCode, errorText, UsageError } from './errors.js';

/** Reads a file that the user named, up to a size. */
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

/** UTF-16 shows by its byte order mark, or by the zero half of a first ASCII character. */
export function sniffEncoding(bytes: Buffer): 'utf-8' | 'utf-16le' | 'utf-16be' {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

/** Decodes text however an editor saved it, with `\n` for every line ending. */
export function decodeText(bytes: Buffer, path: string): string {
  const encoding = sniffEncoding(bytes);
  const decode = (fatal: boolean): string => new TextDecoder(encoding, { fatal }).decode(bytes).replace(/\r\n?/g, '\n');
  const refuse = (text: string, mark: string, why: string): UsageError => {
    const lines = text.slice(0, text.indexOf(mark)).split('\n');
    const place = `${displayPath(path)}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
    return new UsageError(`${place}: ${why}; save the file as UTF-8`);
  };
  let text: string;
  try {
    text = decode(true);
  } catch {
    throw refuse(decode(false), '\ufffd', `this is not valid ${encoding.toUpperCase()}`);
  }
  if (text.includes('\0')) throw refuse(text, '\0', 'a NUL byte: the file is binary, or UTF-32');
  return text;
}

/** Reads a spec, a profile or a fragment. */
export function readText(path: string): string {
  return decodeText(readUserFile(path, 1), path);
}
