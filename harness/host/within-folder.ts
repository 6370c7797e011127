import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';

// Stored results may be anyone's, so neither a path in them nor a link beside them may lead out of their folder.

const isPlain = (path: string): boolean => path.split('/').every((part) => !/^\.{0,2}$|\0/.test(part));

/** A file of a results' folder, if it is there. */
export function readWithin(folder: string, path: string): Buffer | undefined {
  const file = join(folder, path);
  if (!isPlain(path) || !existsSync(file)) return undefined;
  const inside = realpathSync(file).startsWith(join(realpathSync(folder), '/'));
  return inside && statSync(file).isFile() ? readFileSync(file) : undefined;
}
