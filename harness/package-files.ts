import { join } from 'node:path';

/** A path within the installed package, which is only ever read. */
export function packageFile(...parts: string[]): string {
  return join(import.meta.dirname, '..', ...parts);
}
