import { basename } from 'node:path';
import * as z from 'zod';
import { forms, oneOrMore } from '../yaml/schema.js';
import { cString, hostPath } from '../yaml/values.js';

export interface ToolSpec {
  name: string;
  /** A name to look up on the host's PATH, or an absolute path. */
  path: string;
}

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

export const collectSchema: z.ZodType<string[]> = oneOrMore(
  cString
    .refine((path) => /^\/.*[^/]/s.test(path), 'must be the absolute path of a file or folder in the guest')
    .refine((path) => !/[*?]/.test(path), 'takes no pattern; name the folder')
    .refine((path) => !path.split('/').includes('..'), 'must be a path without ".."'),
);
