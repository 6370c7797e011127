import { open, rm } from 'node:fs/promises';
import { dir } from 'tmp-promise';

export interface Scratch extends AsyncDisposable {
  path: string;
}

/** A private folder, under `parent` or the system's, that goes when its scope ends. */
export async function scratchFolder(parent?: string): Promise<Scratch> {
  const { path } = await dir({ prefix: 'kernrig', keep: true, ...(parent && { tmpdir: parent }) });
  return { path, [Symbol.asyncDispose]: () => rm(path, { recursive: true, force: true }) };
}

/** The same under a short and plain name, by way of a descriptor: a socket's path may have only 107 bytes. */
export async function socketFolder(): Promise<Scratch> {
  const scratch = await scratchFolder();
  const handle = await open(scratch.path);
  return {
    path: `/proc/${process.pid}/fd/${handle.fd}`,
    async [Symbol.asyncDispose](): Promise<void> {
      await using _scratch = scratch;
      await handle.close();
    },
  };
}
