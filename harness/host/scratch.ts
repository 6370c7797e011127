import { open, rm } from 'node:fs/promises';
import { dir } from 'tmp-promise';

export interface Scratch extends AsyncDisposable {
  path: string;
}

/** Creates a private temporary folder, which is removed on disposal. */
export async function scratchFolder(parent?: string): Promise<Scratch> {
  const { path } = await dir({ prefix: 'kernrig', keep: true, ...(parent && { tmpdir: parent }) });
  return { path, [Symbol.asyncDispose]: () => rm(path, { recursive: true, force: true }) };
}

/** A scratch folder with a short path through /proc, since a socket's path is limited to 107 bytes. */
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
