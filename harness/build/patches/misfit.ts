import { join } from 'node:path';
import { readIfThere } from '../../host/whole-file.js';
import type { FileDiff, Hunk } from './diff.js';

/** Where a patch was tried: the tree as it was then, the files before any patch, and who changed them since. */
export interface Site {
  src: string;
  pristine: string;
  /** The names of the earlier patches that touch a path. */
  changedBy(path: string): string[];
}

/** `mm/slub.c: hunk 2 (@@ -10,6 +10,7 @@, line 31 of the patch)`. */
export function placeOf({ from, to }: FileDiff, hunk?: Hunk): string {
  return `${from ?? to}${hunk ? `: hunk ${hunk.number} (${hunk.header}, line ${hunk.line} of the patch)` : ''}`;
}

/** What a mailer did to a hunk that cannot even be read. */
export function describeDamage(file: FileDiff, hunk: Hunk, lines: string[]): string {
  const text = lines[(hunk.brokenAt ?? 0) - 1];
  if (text === undefined || /^(@@ |diff |-- ?$)/.test(text))
    return `${placeOf(file, hunk)} has fewer lines than its header says: it was cut short, or edited`;
  if (/^[ +-]/.test(text))
    return `${placeOf(file, hunk)} has other lines than its header says: a mailer wrapped one, or it was edited`;
  const how = /^(\t|\xc2?\xa0)/.test(text) ? 'lost its leading space' : 'is the rest of a wrapped line';
  return `${placeOf(file, hunk)} was mangled by a mailer: line ${hunk.brokenAt} ${how}`;
}

/** A line less all that mailers change: blanks, no-break spaces and the escapes of quoted-printable. */
const squeezed = (line: string): string => line.replace(/=(20|09)|\xc2?\xa0|\s/g, '').replaceAll('=3D', '=');

function holds(file: string[] | undefined, part: string[], form = (line: string): string => line): boolean {
  const joined = (lines: string[]): string => `\n${lines.map(form).join('\n')}\n`;
  return file !== undefined && part.length > 0 && joined(file).includes(joined(part));
}

/** Why a hunk, or a file that should be made or found, does not fit. */
export function describeMisfit(file: FileDiff, hunk: Hunk | undefined, site: Site): string {
  const path = file.from ?? file.to ?? '';
  const [now, original] = [site.src, site.pristine].map((folder) =>
    readIfThere(join(folder, path), 'latin1')?.split('\n'),
  );
  const others = site.changedBy(path).join(' and ');
  const { before = [], after = [] } = hunk ?? {};
  const place = placeOf(file, hunk);

  if (holds(now, after) && !holds(now, before)) return `${place} is applied already`;
  if (file.from === undefined)
    return `${place} ${others ? `conflicts with ${others}, which makes the same file` : 'makes a file that exists'}`;
  if (!now) return `${place} ${others ? `conflicts with ${others}, which takes the file away` : 'finds no such file'}`;
  if (!holds(now, before)) {
    if (others && holds(original, before)) return `${place} fits the source, but conflicts with ${others}`;
    if (holds(now, before, squeezed) || holds(original, before, squeezed))
      return `${place} was mangled by a mailer: it would fit but for its tabs, spaces or "=" escapes`;
  }
  return `${place} does not fit${others ? `; the file is also changed by ${others}` : ''}`;
}
