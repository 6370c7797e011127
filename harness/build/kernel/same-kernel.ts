import { linkSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Cache } from '../cache/cache.js';
import { readJson, writeJson } from '../cache/json-file.js';

// A kernel's artifact is named by what was asked for, because that is known without the source. Different requests often
// lead to the same `.config`, and their artifacts then share their files.

/** The artifact that was built from the same inputs, if there is one. */
export interface SameKernel<Facts> {
  /** Fills a draft with hard links to that artifact's files, and returns its facts. */
  linkInto(draft: string): Promise<Facts | undefined>;
  /** Names the artifact that later requests are to share. */
  record(key: string): void;
}

/** `inputs` are the final `.config` and everything else that the build depends on. */
export function sameKernel<Facts>(cache: Cache, inputs: unknown[]): SameKernel<Facts> {
  const note = cache.note('kernel', ...inputs);
  return {
    async linkInto(draft: string): Promise<Facts | undefined> {
      const key = readJson<string>(note);
      const same = key === undefined ? undefined : await cache.find<Facts>(key);
      if (!same) return undefined;
      for (const name of Object.keys(same.files)) {
        mkdirSync(dirname(join(draft, name)), { recursive: true });
        linkSync(join(same.folder, name), join(draft, name));
      }
      return same.facts;
    },
    record: (key) => writeJson(note, key),
  };
}
