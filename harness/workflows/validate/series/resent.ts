import type { Letter } from './mail.js';
import { answers, byRevision } from './thread.js';

/** A second copy of a patch may have a list's footer, or another signature. */
const change = ({ diff }: Letter): string => diff.replace(/^(-- ?|_{20,})\n(?![ +@-]|diff ).*/ms, '').trimEnd();

export const sameChange = (a: Letter, b: Letter): boolean => change(a) === change(b);

/** Whether the thread, or else the subject, says that a letter was sent after another. */
export const isLater = (letter: Letter, other: Letter): boolean =>
  answers(letter, other) || (!answers(other, letter) && byRevision(letter, other) > 0);

/** A patch in the place of an earlier one. */
export function inPlaceOf(earlier: Letter, later: Letter): Letter {
  return { ...later, number: earlier.number, total: earlier.total, replaces: earlier.replaces ?? earlier };
}

/** The earlier patch of the same subject. A series may use a subject twice, and then the thread or the number tells which. */
export function earlierNamesake(letter: Letter, patches: Letter[]): Letter | undefined {
  const namesakes = patches.filter((it) => it.subject === letter.subject && isLater(letter, it));
  return (
    namesakes.find((it) => it.number === letter.number) ??
    namesakes.findLast((it) => answers(letter, it)) ??
    namesakes[0]
  );
}

/** Of the files that were `named` one by one, moves each later version of a numbered patch to the place of that patch. */
export function placeResent(patches: Letter[], named: Letter[]): Letter[] {
  const resent = named.filter((it) => earlierNamesake(it, patches)?.number);
  const placed = patches.filter((it) => !resent.includes(it));
  for (const letter of resent.toSorted(byRevision)) {
    const earlier = earlierNamesake(letter, placed);
    if (earlier) placed[placed.indexOf(earlier)] = inPlaceOf(earlier, letter);
    else if (!placed.some((it) => it.replaces && it.subject === letter.subject && isLater(it, letter)))
      placed.push(letter);
  }
  return placed;
}

/** Tells the reader which patches are not those that the series was first sent with. */
export function resentNotes(patches: Letter[]): string[] {
  return patches.flatMap(({ replaces, version, subject }, at) => {
    if (!replaces) return [];
    const as = version > replaces.version ? ` as v${version}` : '';
    return `patch ${at + 1}/${patches.length}, "${subject}", was sent again${as}, and the later one is taken`;
  });
}
