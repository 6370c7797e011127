import { copyFileSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** What gcov needs of a build, besides the counters. */
export interface CoverageNotes {
  /** The folder with a `.gcno` file for each object. */
  folder: string;
  /** The real path of the build folder, which the kernel uses to name the counters. */
  compiledIn: string;
  /** The objects' paths relative to either folder, without an extension. */
  objects: string[];
}

/** Instruments every object of a module, unless its Makefile says `GCOV_PROFILE := n`. */
export const withGcov = 'CONFIG_GCOV_PROFILE_ALL=y';

/** Copies the `.gcno` files, since the next build overwrites them. */
export function copyNotes(built: string, folder: string): Omit<CoverageNotes, 'folder'> {
  const notes = readdirSync(built, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.gcno'));
  for (const path of notes) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    copyFileSync(join(built, path), join(folder, path));
  }
  return { compiledIn: realpathSync(built), objects: notes.map((path) => path.slice(0, -'.gcno'.length)).sort() };
}
