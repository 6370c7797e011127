import { statSync } from 'node:fs';
import { basename } from 'node:path';
import * as z from 'zod';
import { displayPath } from '../../base/display-path.js';
import { InvalidValue } from '../../base/errors.js';
import { forms, oneOrMore, scalar } from '../yaml/schema.js';
import { cString, hostPath, parseSize } from '../yaml/values.js';

export interface ToolSpec {
  name: string;
  /** A name to look up on the host's PATH, or an absolute path. */
  path: string;
}

/** A scratch disk: `size` zero bytes, or the contents of an image. */
export type DiskSpec = { size: number; image?: undefined } | { image: string };

const sector = 512;

export function toolsSchema(folder: string): z.ZodType<ToolSpec[]> {
  const file = hostPath(folder, 'file');
  const word = z.string().regex(/^[\w+][\w.+-]*$/, "must be a program's name or path, without arguments");
  const path = z.string().transform((text, context) => {
    const read = (text.includes('/') ? file : word).safeParse(text);
    for (const { message } of read.error?.issues ?? []) context.addIssue(message);
    return read.data ?? z.NEVER;
  });
  const tool = forms<ToolSpec>({
    string: path.transform((it) => ({ name: basename(it), path: it })),
    object: z
      .strictObject({ name: word.optional(), path })
      .transform((it) => ({ ...it, name: it.name ?? basename(it.path) })),
  });
  return oneOrMore(tool).refine(
    (all) => new Set(all.map(({ name }) => name)).size === all.length,
    'has two of one name; give one a "name"',
  );
}

export function diskSchema(folder: string): z.ZodType<DiskSpec> {
  return scalar((text): DiskSpec => {
    if (/^\d+(\.\d+)? ?[a-z]*$/i.test(text)) {
      const size = Math.ceil(parseSize(text) / sector) * sector;
      if (size < 2 ** 16 || size > 2 ** 40) throw new InvalidValue(`must be from 64K to 1T, not ${text}`);
      return { size };
    }
    const { data: image, error } = hostPath(folder, 'file').safeParse(text);
    if (image === undefined)
      throw new InvalidValue(`must be a size such as 64M, or an image; it ${error?.issues[0]?.message}`);
    const { size } = statSync(image);
    if (size === 0 || size % sector !== 0)
      throw new InvalidValue(
        `names ${displayPath(image)}, whose ${size} bytes are no whole number of ${sector}-byte sectors`,
      );
    return { image };
  });
}

export const collectSchema: z.ZodType<string[]> = oneOrMore(
  cString
    .refine((path) => /^\/.*[^/]/s.test(path), 'must be the absolute path of a file or folder in the guest')
    .refine((path) => !/[*?]/.test(path), 'takes no pattern; name the folder')
    .refine((path) => !path.split('/').includes('..'), 'must be a path without ".."'),
);
