import * as z from 'zod';
import { forms, oneOrMore } from '../yaml/schema.js';
import { choice } from '../yaml/values.js';

/** The programs that a guest has. */
export type UserlandSpec = 'busybox' | 'host' | { packages: string[] };

export const namedUserlands = ['busybox', 'host'] as const;

export const packageName = /^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$/;

export const userlandSchema: z.ZodType<UserlandSpec> = forms<UserlandSpec>({
  string: choice(namedUserlands),
  object: z.strictObject({
    packages: oneOrMore(z.string().regex(packageName, 'must be a list of package names, such as [bash, python3]')),
  }),
});
