import { existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { UsageError } from '../../../base/errors.js';
import { isUnder } from '../../../host/sandbox/paths.js';
import type { ToolPaths } from '../tool-runner.js';

/** A bind mount, at the same path as on the host. */
interface Mount {
  source: string;
  target: string;
  mode: 'ro' | 'rw';
}

/** Mounting these folders would hide the image's compiler, headers and libraries. */
const systemFolder =
  /^(?:\/usr(?:\/local)?)?(?:\/(?:s?bin|etc|share|lib\w*(?:\/\w+-linux-\w+)?|include(?:\/.*)?))?\/?$/;

const isOfSystem = (path: string): boolean => systemFolder.test(statSync(path).isFile() ? dirname(path) : path);

export function mountsFor({ cwd, reads = [], writes = [] }: ToolPaths): Mount[] {
  const written = writes.map((path) => resolve(path));
  const paths = [...new Set([...written, ...[cwd ?? [], reads].flat().map((path) => resolve(path))])];
  const wanted = paths.filter((path) => existsSync(path) && !isOfSystem(path));
  return wanted
    .filter((path) => written.includes(path) || !wanted.some((other) => other !== path && isUnder(path, other)))
    .map((path) => {
      if (path.includes(':')) throw new UsageError(`a container cannot be given ${path}, whose name has a colon`);
      return { source: path, target: path, mode: written.includes(path) ? 'rw' : 'ro' };
    });
}

export function isMounted(path: string, mounts: Mount[]): boolean {
  return mounts.some(({ target }) => isUnder(path, target));
}
