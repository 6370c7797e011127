import { join } from 'node:path';
import { readIfThere } from '../../host/whole-file.js';
import type { FileDiff, Hunk } from './diff.js';

/** The tree that rejected a patch. `pristine` has the originals of the patched files. */
export interface PatchedTree {
  src: string;
  pristine: string;
  /** The names of the earlier patches that touch a path. */
  changedBy(path: string): string[];
}

/** `mm/slub.c: hunk 2 (@@ -10,6 +10,7 @@, line 31 of the patch)`. */
export function hunkLocation({ from, to }: FileDiff, hunk?: Hunk): string {
  return `${from ?? to}${hunk ? `: hunk ${hunk.number} (${hunk.header}, line ${hunk.line} of the patch)` : ''}`;
}

/** Explains a hunk that does not parse. */
export function describeDamage(file: FileDiff, hunk: Hunk, lines: string[]): string {
  const text = lines[(hunk.brokenAt ?? 0) - 1];
  if (text === undefined || /^(@@ |diff |-- ?$)/.test(text))
    return `${hunkLocation(file, hunk)} has fewer lines than its header says: it was cut short, or edited`;
  if (/^[ +-]/.test(text))
    return `${hunkLocation(file, hunk)} has other lines than its header says: a mailer wrapped one, or it was edited`;
  const how = /^(\t|\xc2?\xa0)/.test(text) ? 'lost its leading space' : 'is the rest of a wrapped line';
  return `${hunkLocation(file, hunk)} was mangled by a mailer: line ${hunk.brokenAt} ${how}`;
}

/** Removes what mailers change: blanks, no-break spaces and quoted-printable escapes. */
const squeezed = (line: string): string => line.replace(/=(20|09)|\xc2?\xa0|\s/g, '').replaceAll('=3D', '=');

function contains(file: string[] | undefined, part: string[], form = (line: string): string => line): boolean {
  const joined = (lines: string[]): string => `\n${lines.map(form).join('\n')}\n`;
  return file !== undefined && part.length > 0 && joined(file).includes(joined(part));
}

/** Explains why a hunk does not apply, or why its file cannot be found or created. */
export function describeRejection(file: FileDiff, hunk: Hunk | undefined, tree: PatchedTree): string {
  const path = file.from ?? file.to ?? '';
  const [now, original] = [tree.src, tree.pristine].map((root) => readIfThere(join(root, path), 'latin1')?.split('\n'));
  const others = tree.changedBy(path).join(' and ');
  const { before = [], after = [] } = hunk ?? {};
  const place = hunkLocation(file, hunk);

  if (contains(now, after) && !contains(now, before)) return `${place} is applied already`;
  if (file.from === undefined)
    return `${place} ${others ? `conflicts with ${others}, which makes the same file` : 'makes a file that exists'}`;
  if (!now) return `${place} ${others ? `conflicts with ${others}, which takes the file away` : 'finds no such file'}`;
  if (!contains(now, before)) {
    if (others && contains(original, before)) return `${place} fits the source, but conflicts with ${others}`;
    if (contains(now, before, squeezed) || contains(original, before, squeezed))
      return `${place} was mangled by a mailer: it would fit but for its tabs, spaces or "=" escapes`;
  }
  return `${place} does not fit${others ? `; the file is also changed by ${others}` : ''}`;
}
