import * as z from 'zod';
import { InvalidValue } from '../../base/errors.js';
import { imageName } from '../project/toolchains.js';
import { forms, oneOrMore, scalar } from '../yaml/schema.js';
import { choice } from '../yaml/values.js';

/** The programs that a guest has. */
export type UserlandSpec = 'busybox' | 'host' | { packages: string[] } | { image: string };

const namedUserlands = ['busybox', 'host'] as const;

export const packageName = /^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$/;

export const userlandSchema: z.ZodType<UserlandSpec> = forms<UserlandSpec>({
  string: choice(namedUserlands),
  object: z
    .strictObject({
      packages: oneOrMore(
        z.string().regex(packageName, 'must be a list of package names, such as [bash, python3]'),
      ).optional(),
      image: scalar((text) => imageName(text.trim())).optional(),
    })
    .transform(({ packages, image }, context): UserlandSpec => {
      if (packages && image) context.addIssue('has both "packages" and "image"; keep one');
      else if (packages) return { packages };
      else if (image) return { image };
      else context.addIssue('needs "packages" or an "image"');
      return z.NEVER;
    }),
});

/** Parses a value of `--userland`. */
export function parseUserland(text: string): UserlandSpec {
  if (text.startsWith('image:')) return { image: imageName(text.slice('image:'.length)) };
  const named = namedUserlands.find((name) => name === text);
  if (named) return named;
  throw new InvalidValue(`cannot be "${text}"; give busybox, host or image:NAME`);
}
