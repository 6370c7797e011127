import * as z from 'zod';

/** Who runs a command, and with which variables. */
export interface CommandSettings {
  user?: string;
  env?: Record<string, string>;
}

export const userSchema = z
  .string()
  .regex(
    /^[A-Za-z_][\w-]{0,31}$/,
    'must be a name such as tester: ASCII letters, digits, - and _, with no digit first',
  );

export const envSchema: z.ZodType<Record<string, string>> = z.record(
  z.string().regex(/^[A-Za-z_]\w*$/, 'cannot name a variable: use letters, digits and _'),
  z
    .string()
    .refine((value) => !value.includes('\0'), 'holds a NUL character')
    .refine((value) => Buffer.byteLength(value) < 64 * 1024, 'is longer than 64 KiB; put the text under "files"'),
);
