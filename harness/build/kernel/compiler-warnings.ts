import { existsSync, lutimesSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { kbuildTargets } from './stale-objects.js';

/** `places` has the warning's own location, then those of the macros and inlined calls that led there. */
export interface PlacedWarning {
  message: string;
  places: { file: string; line?: number }[];
}

/** What one build reported about the patched files. */
export interface Diagnostics {
  warnings: PlacedWarning[];
  /** The files that were certainly not up to date. The warnings of other files may be missing. */
  fresh: string[];
  /** The sources and headers that this configuration does not compile. */
  uncompiled: string[];
}

const place = (file: string, line?: string): PlacedWarning['places'][number] => ({
  file: file.replace(/^(\.\.\/src\/|\.\/)+/, ''),
  line: line === undefined ? undefined : Number(line),
});

/** Parses the distinct warnings of gcc, clang, the assembler and objtool from make's stderr. */
export function parseWarnings(lines: readonly string[]): PlacedWarning[] {
  const warnings: PlacedWarning[] = [];
  let inlined: PlacedWarning['places'] = [];
  for (const text of lines) {
    const [, caller, callerLine] = /^\s+inlined from .* at ([^\s:]+):(\d+)/.exec(text) ?? [];
    if (caller) inlined.push(place(caller, callerLine));
    const [, file, line, level, message = ''] =
      /^([^\s:]+):(?:(\d+):)?(?:\d+:)? (warning|note): (.*)/i.exec(text) ?? [];
    if (!file) continue;
    if (level === 'note') warnings.at(-1)?.places.push(place(file, line));
    else warnings.push({ message, places: [place(file, line), ...inlined] });
    inlined = [];
  }
  return [...new Map(warnings.map((warning) => [JSON.stringify(warning), warning])).values()];
}

export const isCode = (path: string): boolean => /\.(c|h|S|rs)$/.test(path);

/** The paths that no `.cmd` file names as a source or a dependency. */
function uncompiledFiles(paths: string[], src: string, out: string): string[] {
  const left = new Map(paths.map((path) => [path, statSync(join(src, path)).mtimeMs]));
  for (const { record } of kbuildTargets(out)) {
    if (left.size === 0) break;
    const recorded = statSync(record).mtimeMs;
    // An older record was left by a build with other options.
    const candidates = [...left].filter(([, changed]) => recorded >= changed);
    const text = candidates.length > 0 ? readFileSync(record, 'latin1') : '';
    // The host tools are built from their own folders, and the rest from `out`.
    const folders = [out, join(src, relative(out, dirname(record)))];
    for (const [path] of candidates.filter(([path]) => text.includes(basename(path)))) {
      const words = text.split(/\s+/).filter((word) => word.endsWith(basename(path)));
      if (words.some((word) => folders.some((folder) => resolve(folder, word) === join(src, path)))) left.delete(path);
    }
  }
  return [...left.keys()];
}

/**
 * Call this before make, and the returned function after make succeeds. Make prints no warnings for up-to-date files,
 * so a file is fresh only if it changed after the last make began. The `recompile` files are touched.
 */
export function trackWarnings(
  src: string,
  out: string,
  patched: string[],
  recompile: string[] = [],
): (stderr: string[]) => Diagnostics {
  const timeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.mtimeMs;
  const stamp = join(out, '.kernrig-compiling');
  const lastBuild = timeOf(stamp) ?? timeOf(join(out, 'vmlinux')) ?? 0;
  const touched = [...new Set([...patched, ...recompile])];
  const present = touched.filter((path) => existsSync(join(src, path)));
  for (const path of recompile) if (present.includes(path)) lutimesSync(join(src, path), new Date(), new Date());
  const fresh = touched.filter((path) => !present.includes(path) || (timeOf(join(src, path)) ?? 0) > lastBuild);
  writeFileSync(stamp, `${Date.now()}\n`);
  return (stderr) => ({
    warnings: parseWarnings(stderr),
    fresh,
    uncompiled: uncompiledFiles(present.filter(isCode), src, out),
  });
}
