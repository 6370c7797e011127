import { copyFileSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** What gcov needs of a build, besides the counters. */
export interface CoverageNotes {
  /** It holds a `.gcno` for each object. */
  folder: string;
  /** Where the compiler wrote them, without links, which is how the kernel names the counters. */
  compiledIn: string;
  /** Relative to both, without an ending. */
  objects: string[];
}

/** Makes Kbuild count in every object of a module, but for those whose Makefile says `GCOV_PROFILE := n`. */
export const withCounters = 'CONFIG_GCOV_PROFILE_ALL=y';

/** Copies a build's notes to `folder`, since the next build overwrites them. */
export function keepNotes(built: string, folder: string): Omit<CoverageNotes, 'folder'> {
  const notes = readdirSync(built, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.gcno'));
  for (const path of notes) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    copyFileSync(join(built, path), join(folder, path));
  }
  return { compiledIn: realpathSync(built), objects: notes.map((path) => path.slice(0, -'.gcno'.length)).sort() };
}
