import { UsageError } from '../../errors.js';
import type { Letter } from './mail.js';

/** What a heap of letters comes to. */
export interface Ordered {
  cover?: Letter;
  patches: Letter[];
  notes: string[];
}

export const isCover = ({ number, reply }: Letter): boolean => number === 0 && !reply;

/** A second copy of a patch may have a list's footer, or another signature. */
const change = ({ diff }: Letter): string => diff.replace(/^(-- ?|_{20,})\n(?![ +@-]|diff ).*/ms, '').trimEnd();

/** The numbered patches of one version, each once and in order. A gap is refused: the rest would be tested as if it were all. */
function numbered(letters: Letter[], cover: Letter | undefined, origin: string): Letter[] {
  const byNumber = new Map<number, Letter>();
  for (const letter of letters) {
    const { number = 0, total, subject } = letter;
    const twin = byNumber.get(number);
    if (twin && change(twin) !== change(letter))
      throw new UsageError(
        `${origin} has two patches numbered ${number}, "${twin.subject}" and "${subject}"; give one series at a time`,
      );
    if (letter.diff === '')
      throw new UsageError(`${origin}: patch ${number}/${total}, "${subject}", holds no diff; was it sent as HTML?`);
    byNumber.set(number, twin ?? letter);
  }
  const total = Math.max(cover?.total ?? 0, ...letters.map((letter) => letter.total ?? 0));
  const missing = Array.from({ length: Math.min(total, 1000) }, (_, at) => at + 1).filter(
    (number) => !byNumber.has(number),
  );
  if (missing.length > 0) {
    const version = (cover ?? letters[0])?.version ?? 1;
    const which = `${missing
      .slice(0, 10)
      .map((number) => `${number}/${total}`)
      .join(', ')}${version > 1 ? ` of v${version}` : ''}`;
    throw new UsageError(`${origin} lacks patch ${which}; to validate a part of a series, name its files one by one`);
  }
  return [...byNumber].sort(([a], [b]) => a - b).map(([, letter]) => letter);
}

/** Finds the series in a mailbox or a folder: its newest version, in order, without replies or copies. */
export function orderSeries(letters: Letter[], origin: string): Ordered {
  const posted = letters.filter((it) => !it.reply && (it.number !== undefined || it.diff !== ''));
  const suggestions = letters.filter((it) => it.reply && it.diff !== '');
  if (posted.length === 0 && suggestions.length === 1) return { patches: suggestions, notes: [] };

  const version = Math.max(...posted.map((it) => it.version));
  // Two lone patches on different subjects, in no thread, are no versions of each other.
  const isReplaced = (it: Letter): boolean =>
    posted.some(
      (later) =>
        later.version > it.version &&
        ((it.number ?? later.number) !== undefined || later.threaded || later.subject === it.subject),
    );
  const newest = posted.filter((it) => !isReplaced(it));
  const cover = newest.find(isCover);
  const series = numbered(
    newest.filter(({ number }) => number),
    cover,
    origin,
  );
  // Beside a numbered series, a patch with no number that answers some mail is somebody's follow-up.
  const loose = newest.filter((it) => it.number === undefined);
  const followUps = loose.filter((it) => series.length > 0 && it.threaded);
  const others = loose.filter(
    (it, at) =>
      !followUps.includes(it) &&
      loose.findIndex((twin) => twin.subject === it.subject && change(twin) === change(it)) === at,
  );
  const patches = [...series, ...others];
  if (patches.length === 0)
    throw new UsageError(
      `${origin}: is not a patch: it holds no unified diff${suggestions.length > 0 ? ', except in replies' : ''}`,
    );

  const older = posted.filter((it) => isReplaced(it) && !isCover(it));
  const leftOut = [...followUps, ...suggestions].map(({ subject }) => `the diff in the reply "${subject}" is left out`);
  const superseded = older.length > 0 ? [`${origin} holds older versions too; this is v${version}`] : [];
  return { cover, patches, notes: [...superseded, ...leftOut] };
}

/** Files that were named one by one keep their order, unless their numbers give another. */
export function orderNamed(letters: Letter[]): Letter[] {
  const [first] = letters;
  const oneSeries = letters.every(
    ({ number, total, version }) => number && total === first?.total && version === first?.version,
  );
  const distinct = new Set(letters.map(({ number }) => number)).size === letters.length;
  return oneSeries && distinct ? letters.toSorted((a, b) => (a.number ?? 0) - (b.number ?? 0)) : letters;
}
