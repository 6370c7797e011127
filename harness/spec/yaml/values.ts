import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import * as z from 'zod';
import { displayPath } from '../../base/display-path.js';
import { errorText, InvalidValue } from '../../base/errors.js';
import { suggest } from './problems.js';
import { emptyMessage, forms, scalar, withHint } from './schema.js';

export function parseInteger(text: string): bigint {
  const [, sign, digits = ''] = /^([+-]?)(0x[0-9a-f]+|0o[0-7]+|\d+)$/i.exec(text) ?? [];
  if (sign === undefined) throw new InvalidValue(`must be an integer, not "${text}"`);
  if (/^0\d/.test(digits)) {
    const bare = digits.replace(/^0+(?=.)/, '');
    const octal = /^[0-7]+$/.test(bare) ? `, or ${sign}0o${bare} for octal` : '';
    throw new InvalidValue(`has a leading zero; write ${sign}${bare}${octal}`);
  }
  return sign === '-' ? -BigInt(digits) : BigInt(digits);
}

function bounded(text: string, min: bigint, max: bigint): bigint {
  const value = parseInteger(text);
  if (value < min || value > max) throw new InvalidValue(`must be from ${min} to ${max}, not ${text}`);
  return value;
}

/** A 64-bit integer. Values from 2^63 up wrap to negative numbers, as in C. */
export const int64 = scalar((text) => BigInt.asIntN(64, bounded(text, -(2n ** 63n), 2n ** 64n - 1n)));

export function integer(min: number, max: number): z.ZodType<number> {
  const schema = scalar((text) => Number(bounded(text, BigInt(min), BigInt(max))));
  const asText = { type: 'string', pattern: '^[+-]?[0-9]' };
  return withHint({ scalars: [{ type: 'integer', minimum: min, maximum: max }, asText] }, schema);
}

const milliseconds: Record<string, number> = { us: 0.001, ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000 };

/** A time in milliseconds, which may be zero. */
export const delay = scalar((text) => {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/i.exec(text) ?? [];
  if (amount !== undefined && unit === '') throw new InvalidValue(`needs a unit; write ${amount}s or ${amount}ms`);
  const scale = Object.hasOwn(milliseconds, unit.toLowerCase()) ? milliseconds[unit.toLowerCase()] : undefined;
  if (scale === undefined) throw new InvalidValue(`must be a duration such as 500ms, 30s or 2m, not "${text}"`);
  if (Number(amount) * scale > 86_400_000) throw new InvalidValue('must be at most 24h');
  return Number(amount) * scale;
});
withHint({ scalars: [{ type: 'string', pattern: '^[0-9.]+ ?[A-Za-z]+$' }] }, delay);

/** A time in milliseconds, above zero. */
export const duration = delay.refine((ms) => ms > 0, 'must be longer than zero');

/** Reads `512M`, `512MB` or `2gib` as bytes; the units are powers of 1024. */
export function parseSize(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(?:i?b)?)?$/i.exec(text) ?? [];
  if (amount === undefined) throw new InvalidValue(`must be a size such as 512M or 2G, not "${text}"`);
  if (unit === undefined) throw new InvalidValue(`needs a unit; write ${amount}M or ${amount}G`);
  return Math.round(Number(amount) * 1024 ** ('kmgt'.indexOf(unit.toLowerCase()) + 1));
}

/** A guest's memory, in MiB. */
export const memory = scalar((text) => {
  const mebibytes = Math.ceil(parseSize(text) / 2 ** 20);
  if (mebibytes < 64 || mebibytes > 2 ** 20) throw new InvalidValue(`must be from 64M to 1T, not ${text}`);
  return mebibytes;
});

/** One of `names`, in upper or lower case, with or without the `prefix` that the names have in C. */
export function choice<const T extends string>(names: readonly T[], prefix = ''): z.ZodType<T> {
  const bare = (text: string): string => text.toUpperCase().replace(new RegExp(`^${prefix}`), '');
  const schema = scalar((text) => {
    const found = names.find((name) => bare(name) === bare(text));
    if (found === undefined) throw new InvalidValue(`cannot be "${text}"${suggest(text, names)}`);
    return found;
  });
  return withHint({ choice: { names, prefix } }, schema);
}

export const boolean = scalar((text) => {
  if (!/^(true|false|yes|no|on|off)$/i.test(text)) throw new InvalidValue(`must be true or false, not "${text}"`);
  return /^(true|yes|on)$/i.test(text);
});
withHint(
  { choice: { names: ['yes', 'no', 'on', 'off', 'true', 'false'], prefix: '' }, scalars: [{ type: 'boolean' }] },
  boolean,
);

export const cString = scalar((text) => {
  if (text.trim() === '') throw new InvalidValue(emptyMessage);
  if (text.includes('\0')) throw new InvalidValue('holds a NUL character');
  return text;
});

/** Text that is folded onto one line, such as a name. */
export const line = cString.transform((text) => text.trim().replace(/\s*\n\s*/g, ' '));

/** A list of arguments, or one string that is split at white space. */
export const argumentList = forms({
  array: z.array(cString),
  string: cString.transform((it) => it.trim().split(/\s+/)),
});

export const hexBytes = scalar((text) => {
  const digits = text.replace(/\s/g, '');
  if (!/^([0-9a-f]{2})*$/i.test(digits)) throw new InvalidValue('must be pairs of hexadecimal digits, such as 00ff');
  return Buffer.from(digits, 'hex');
});

export const pattern = scalar((text) => {
  if (text === '') throw new InvalidValue('is empty, and so would match anything');
  try {
    return new RegExp(text, 'm');
  } catch (error) {
    throw new InvalidValue(`is not a JavaScript pattern: ${errorText(error)}`);
  }
});

export function resolveFrom(folder: string, path: string): string {
  return resolve(folder, path.replace(/^~(?=\/|$)/, homedir));
}

/** A file or folder on the host that must exist, as an absolute path. */
export function hostPath(folder: string, kind: 'file' | 'folder' | 'file or folder'): z.ZodType<string> {
  return scalar((text) => {
    if (text === '') throw new InvalidValue(`is empty; name a ${kind}`);
    const path = resolveFrom(folder, text);
    let fits: boolean;
    try {
      const stats = statSync(path);
      fits = (kind !== 'folder' && stats.isFile()) || (kind !== 'file' && stats.isDirectory());
    } catch {
      throw new InvalidValue(`names ${displayPath(path)}, which does not exist; paths are relative to this file`);
    }
    if (!fits) throw new InvalidValue(`names ${displayPath(path)}, which is not a ${kind}`);
    return path;
  });
}

export const formatVersion = scalar((text) => {
  if (text !== '1')
    throw new InvalidValue(`is ${text}, and this kernrig reads version 1; a newer file needs a newer kernrig`);
  return 1;
});
