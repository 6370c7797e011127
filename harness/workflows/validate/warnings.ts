import type { PlacedWarning } from '../../build/kernel/compiler-warnings.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { parseDiff } from '../../build/patches/diff.js';
import type { Patch } from '../../build/patches/patches.js';
import type { BuildChange, CompilerWarning } from '../../results/validation.js';

/** The files that a series leaves changed, each with the name that it had before. */
export function touchedFiles(series: Patch[]): Map<string, string> {
  const touched = new Map<string, string>();
  for (const { from, to } of series.flatMap(({ content }) => parseDiff(content))) {
    const original = from === undefined ? undefined : (touched.get(from) ?? from);
    if (to === undefined) touched.delete(from ?? '');
    else touched.set(to, original ?? to);
  }
  return touched;
}

/** The warnings that involve `files`, each at its first place in them. objtool's .o names are mapped to sources. */
function placedIn(warnings: PlacedWarning[], files: string[]): CompilerWarning[] {
  const sourceOf = (path: string): string | undefined =>
    files.find((file) => file === path || file.replace(/\.[cS]$/, '.o') === path);
  const placed = warnings.flatMap(({ message, places }) => {
    const at = places.find(({ file }) => sourceOf(file));
    return at ? [{ file: sourceOf(at.file) as string, line: at.line, message }] : [];
  });
  return [...new Map(placed.map((warning) => [JSON.stringify(warning), warning])).values()];
}

/** The warnings that the base has less often or not at all. Lines and offsets move, so only file and text count. */
export function newCompilerWarnings(
  base: PlacedWarning[],
  patched: PlacedWarning[],
  touched: Map<string, string>,
): CompilerWarning[] {
  const key = (file: string | undefined, message: string): string => `${file}: ${message.replace(/0x[0-9a-f]+/g, '')}`;
  const known = placedIn(base, [...touched.values()]).map(({ file, message }) => key(file, message));
  return placedIn(patched, [...touched.keys()]).filter(({ file, message }) => {
    const twin = known.indexOf(key(touched.get(file), message));
    if (twin >= 0) known.splice(twin, 1);
    return twin < 0;
  });
}

/** The new warnings in the files that a series touches. The base's files are compiled only if there is a warning. */
export async function compilerChanges(
  base: Kernel,
  patched: Kernel,
  series: Patch[],
): Promise<Pick<BuildChange, 'warnings'>> {
  const touched = touchedFiles(series);
  const { warnings = [] } = (await patched.diagnostics?.([...touched.keys()].sort())) ?? {};
  const warns = placedIn(warnings, [...touched.keys()]).length > 0;
  const before = warns ? await base.diagnostics?.([...new Set(touched.values())].sort()) : undefined;
  return { warnings: newCompilerWarnings(before?.warnings ?? [], warnings, touched) };
}
