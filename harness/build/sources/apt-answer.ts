import { rmSync } from 'node:fs';
import { EnvironmentError } from '../../base/errors.js';
import { readJson, writeJson } from '../cache/json-file.js';

/** Asking apt takes seconds, and its answer changes about once a week. */
const lastsMs = 12 * 3_600_000;

/** What apt said to one question, kept in a note of the cache. */
export class AptAnswer<Packages> {
  constructor(private readonly note: string) {}

  /** Nothing if apt must be asked again. */
  recall(): Packages | undefined {
    const last = readJson<{ at: number; packages: Packages }>(this.note);
    return last && Math.abs(Date.now() - last.at) < lastsMs ? last.packages : undefined;
  }

  keep(packages: Packages): void {
    writeJson(this.note, { at: Date.now(), packages });
  }

  /** Waits for a download of what it names. If that fails the archive may have moved on, so the next run asks again. */
  async unlessOutdated(download: Promise<void>): Promise<void> {
    try {
      await download;
    } catch (error) {
      if (error instanceof EnvironmentError) rmSync(this.note, { force: true });
      throw error;
    }
  }
}
