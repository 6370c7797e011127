import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import * as z from 'zod';
import { InvalidValue } from '../../base/errors.js';
import { packageFile } from '../../base/package-files.js';
import { suggest } from '../yaml/problems.js';
import { scalar } from '../yaml/schema.js';
import { hostPath, line, resolveFrom } from '../yaml/values.js';

/** A container. The compiler defaults to the image's `CC`, or else gcc. */
export type ContainerSpec = ({ image: string } | { dockerfile: string }) & { compiler?: string };

export type ToolchainSpec = ContainerSpec | { compiler: string };

/** These toolchains have a Dockerfile in the package's `toolchains/`. */
const shipped = ['container:gcc', 'container:clang'];

export function imageName(text: string): string {
  if (!/^[a-z0-9][\w.:-]*(?:\/\w[\w.:-]*)*(?:@\w+:[0-9a-f]+)?$/.test(text))
    throw new InvalidValue(`must name an image, such as gcc:14, not "${text}"`);
  return text;
}

export function toolchainsSchema(folder: string): z.ZodType<Record<string, ToolchainSpec>> {
  const entry = z
    .strictObject({
      image: scalar((text) => imageName(text.trim())).optional(),
      dockerfile: hostPath(folder, 'file').optional(),
      compiler: line.optional(),
    })
    .transform(({ image, dockerfile, compiler }, context): ToolchainSpec => {
      if (image && dockerfile) context.addIssue('has both "image" and "dockerfile"; keep one');
      else if (image) return { image, compiler };
      else if (dockerfile) return { dockerfile, compiler };
      else if (compiler) return { compiler: compiler.includes('/') ? resolveFrom(folder, compiler) : compiler };
      else context.addIssue('needs an "image", a "dockerfile" or a "compiler"');
      return z.NEVER;
    });
  return z.record(
    z.string().regex(/^\w[\w.+-]*$/, 'is not a name for a toolchain; use letters, digits and . + - _'),
    entry,
  );
}

/** Parses a value of `--toolchain`. The project's own names come first, so a project may redefine `gcc`. */
export function parseToolchain(name: string, named: Record<string, ToolchainSpec> = {}): ToolchainSpec {
  if (Object.hasOwn(named, name)) return named[name] as ToolchainSpec;
  if (name.trim() === '') throw new InvalidValue('is empty; name a compiler or a container');
  if (name.startsWith('image:')) return { image: imageName(name.slice('image:'.length)) };
  if (shipped.includes(name)) return { dockerfile: packageFile('toolchains', `${name.split(':')[1]}.Dockerfile`) };
  if (/(?:^|\.)(?:docker|container)file(?:\.|$)/i.test(basename(name))) {
    if (!statSync(name, { throwIfNoEntry: false })?.isFile())
      throw new InvalidValue(`names ${name}, which is not a file`);
    return { dockerfile: resolve(name) };
  }
  if (name.startsWith('container:'))
    throw new InvalidValue(`cannot be "${name}"${suggest(name, shipped)} (or image:NAME, for an image)`);
  if (/^\w.*:/.test(name)) throw new InvalidValue(`cannot be "${name}"; for an image, write image:${name}`);
  return { compiler: name };
}
