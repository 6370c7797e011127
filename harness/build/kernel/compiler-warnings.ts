import { existsSync, lutimesSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { products } from './stale-objects.js';

/** A warning with every place that the compiler names for it: its own, then the macros and inlined calls that led there. */
export interface PlacedWarning {
  message: string;
  places: { file: string; line?: number }[];
}

/** What one build showed of the files that patches touch. */
export interface Diagnostics {
  warnings: PlacedWarning[];
  /** Those that it surely compiled anew, where it uses them at all. Of the others it may have said nothing. */
  fresh: string[];
  /** Those sources and headers that this configuration leaves out. */
  uncompiled: string[];
}

const place = (file: string, line?: string): PlacedWarning['places'][number] => ({
  file: file.replace(/^(\.\.\/src\/|\.\/)+/, ''),
  line: line === undefined ? undefined : Number(line),
});

/** Reads the warnings of gcc, clang, the assembler and objtool out of make's stderr, each once. */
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

/** Whether a file is one that a compiler reads. */
export const isCode = (path: string): boolean => /\.(c|h|S|rs)$/.test(path);

/** The files that no record of Kbuild names, either as a source or as included by one. */
function unread(paths: string[], src: string, out: string): string[] {
  const left = new Map(paths.map((path) => [path, statSync(join(src, path)).mtimeMs]));
  for (const { record } of products(out)) {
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
 * Call it before make starts, and what it returns once make has ended well. Make is silent about a file that it
 * need not compile, so a file counts as fresh only if it changed after the last make in `out` began.
 * Those of `recompile` are made to look changed.
 */
export function watchBuild(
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
    uncompiled: unread(present.filter(isCode), src, out),
  });
}
