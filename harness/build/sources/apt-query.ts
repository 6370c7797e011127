import { rmSync } from 'node:fs';
import { EnvironmentError } from '../../base/errors.js';
import { readJson, writeJson } from '../cache/json-file.js';

/** Asking apt takes seconds, and its answer changes about once a week. */
const maxAgeMs = 12 * 3_600_000;

export class CachedAptQuery<Packages> {
  constructor(private readonly note: string) {}

  /** Returns undefined if the result is missing or has expired. */
  read(): Packages | undefined {
    const last = readJson<{ at: number; packages: Packages }>(this.note);
    return last && Math.abs(Date.now() - last.at) < maxAgeMs ? last.packages : undefined;
  }

  write(packages: Packages): void {
    writeJson(this.note, { at: Date.now(), packages });
  }

  /** Drops the result if a download of its packages fails, since the archive may have replaced them. */
  async dropOnFailure(download: Promise<void>): Promise<void> {
    try {
      await download;
    } catch (error) {
      if (error instanceof EnvironmentError) rmSync(this.note, { force: true });
      throw error;
    }
  }
}
