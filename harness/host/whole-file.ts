import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

// Node ignores SIGXFSZ, so that a file size limit gives EFBIG. The package's temporary handler would make it fatal.
process.on('SIGXFSZ', () => {});

/** Replaces a file by renaming, so that neither a reader nor a killed run finds half of it. */
export function writeWhole(path: string, content: string): void {
  // Many commands write nothing, and the package is slow to load.
  const writeFileAtomic: typeof import('write-file-atomic') = createRequire(import.meta.url)('write-file-atomic');
  // The package's own write ignores a short count, and on a full disk would install a truncated file.
  writeFileAtomic.sync(path, '', { fsync: false, tmpfileCreated: (draft) => writeFileSync(draft, content) });
}

/** Returns undefined if the file cannot be read. */
export function readIfThere(file: string, encoding: BufferEncoding = 'utf8'): string | undefined {
  try {
    return readFileSync(file, encoding);
  } catch {
    return undefined;
  }
}
