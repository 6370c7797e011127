import type { Letter } from './mail.js';

export const isCover = ({ number, reply }: Letter): boolean => number === 0 && !reply;

/** Whether a letter is below another in a thread, at any depth. */
export const answers = (letter: Letter, other: Letter): boolean =>
  other.id !== undefined && letter.ancestors.includes(other.id);

/** The nearest of some letters that is above this one in its thread. */
export function nearestAbove(letter: Letter, among: Letter[]): Letter | undefined {
  return letter.ancestors.map((id) => among.find((it) => it.id === id)).find(Boolean);
}

/** Orders letters by what their subjects say: the version, and then "RESEND". */
export const byRevision = (a: Letter, b: Letter): number =>
  a.version - b.version || Number(a.resend) - Number(b.resend);

/** Completes each letter's ancestors from the other letters, as some mailers name only the parent. */
export function linkThread(letters: Letter[]): Letter[] {
  const byId = new Map(letters.map((it) => [it.id, it]));
  return letters.map((letter) => {
    const ancestors = new Set(letter.ancestors);
    for (const id of ancestors) for (const above of byId.get(id)?.ancestors ?? []) ancestors.add(above);
    return { ...letter, ancestors: [...ancestors].filter((id) => id !== letter.id) };
  });
}

/** Gives a series its version where only the cover letter states it, or only the patches do. */
export function shareVersions(posted: Letter[]): Letter[] {
  const covers = posted.filter(isCover);
  const sameTotal = (letter: Letter): Letter[] => posted.filter(({ total }) => total === letter.total);
  // Files from `git format-patch` have no thread, so a cover letter with no patch of its version takes those that there are.
  const strayCover = (patch: Letter): Letter | undefined =>
    covers.length === 1 && patch.ancestors.length === 0
      ? covers.find(
          (cover) =>
            cover.total === patch.total &&
            !posted.some((it) => it.number && (byRevision(it, cover) === 0 || answers(cover, it))),
        )
      : undefined;
  const parentOf = (patch: Letter): Letter | undefined => nearestAbove(patch, sameTotal(patch)) ?? strayCover(patch);

  const revisionOf = (letter: Letter, seen: Letter[] = []): Letter => {
    const parent = letter.number && !seen.includes(letter) ? parentOf(letter) : undefined;
    const inherited = parent && revisionOf(parent, [...seen, letter]);
    return inherited && byRevision(inherited, letter) > 0 ? inherited : letter;
  };
  return posted.map((letter) => {
    const own = isCover(letter) ? posted.filter((it) => it.number && parentOf(it) === letter) : [];
    const { version, resend } = own.map((it) => revisionOf(it)).sort(byRevision)[0] ?? revisionOf(letter);
    return { ...letter, version, resend };
  });
}
