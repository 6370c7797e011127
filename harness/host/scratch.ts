import { rm } from 'node:fs/promises';
import { dir } from 'tmp-promise';

export interface Scratch extends AsyncDisposable {
  path: string;
}

/** A private folder, under `parent` or the system's, that goes when its scope ends. */
export async function scratchFolder(parent?: string): Promise<Scratch> {
  const { path } = await dir({ prefix: 'kernrig', keep: true, ...(parent ? { tmpdir: parent } : {}) });
  return { path, [Symbol.asyncDispose]: () => rm(path, { recursive: true, force: true }) };
}
