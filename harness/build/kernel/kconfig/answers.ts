import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../../../base/digest.js';
import type { BuildTree } from '../../cache/cache.js';
import { rememberJson } from '../../cache/json-file.js';

/** Runs `work` only once for the same inputs, patched source and toolchain. */
export type Remember = <T>(inputs: unknown[], work: () => Promise<T>) => Promise<T>;

/**
 * Keeps what Kconfig and searches of the source have answered, since each answer takes seconds and most are the same for
 * every module. A tree keeps only those of its latest source. `variant` holds whatever else they depend on.
 */
export function openAnswers(tree: BuildTree, sourceId: string, variant: unknown[]): Remember {
  const [top, name] = [join(tree.folder, 'answers'), digest(sourceId)];
  mkdirSync(join(top, name), { recursive: true });
  for (const other of readdirSync(top)) if (other !== name) rmSync(join(top, other), { recursive: true });
  const prefix = digest(...variant);
  return (inputs, work) => rememberJson(join(top, name, digest(prefix, ...inputs)), work);
}
