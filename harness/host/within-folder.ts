import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';

const isPlain = (path: string): boolean => path.split('/').every((part) => !/^\.{0,2}$|\0/.test(part));

/** Reads a file of stored results. They are untrusted, so neither the path nor a symlink may leave the folder. */
export function readWithin(folder: string, path: string): Buffer | undefined {
  const file = join(folder, path);
  if (!isPlain(path) || !existsSync(file)) return undefined;
  const inside = realpathSync(file).startsWith(join(realpathSync(folder), '/'));
  return inside && statSync(file).isFile() ? readFileSync(file) : undefined;
}
