import { UsageError } from '../../../base/errors.js';
import type { Letter } from './mail.js';
import { checkWhole, newestPosting, type Posting } from './postings.js';
import { earlierNamesake, inPlaceOf, isLater, sameChange } from './resent.js';
import { answers, byRevision, isCover, linkThread, nearestAbove, shareVersions } from './thread.js';

/** What a heap of letters comes to. */
export interface Ordered extends Posting {
  notes: string[];
}

const filesOf = ({ diff }: Letter): string[] => diff.match(/(?<=^\+\+\+ )(?!\/dev\/null)\S+/gm) ?? [];
const shareFiles = (a: Letter, b: Letter): boolean => filesOf(a).some((file) => filesOf(b).includes(file));

/** The patch that a lone one replaces: its namesake, or under a new subject and version the one that it answers. */
function replacedBy(lone: Letter, { cover, patches }: Posting): Letter | undefined {
  const namesake = earlierNamesake(lone, patches);
  if (namesake) return namesake;
  const above = nearestAbove(lone, [...patches, ...patches.flatMap(({ replaces }) => replaces ?? [])]);
  const answered = above && patches.find((it) => it === above || it.replaces === above);
  // The first mail of a series is also what its next version answers.
  const opensSeries = !cover && answered?.number === 1 && patches.length > 1;
  return answered && lone.version > answered.version && !opensSeries ? answered : undefined;
}

/** Adds the patches that have no number. Each is a resent patch, another version of the whole, a follow-up or one more patch. */
function withLonePatches(posting: Posting, lones: Letter[]): Posting & { followUps: Letter[] } {
  let { cover, patches } = posting;
  const followUps: Letter[] = [];
  for (const lone of lones.toSorted((a, b) => byRevision(a, b) || a.ancestors.length - b.ancestors.length)) {
    if (patches.some((it) => it.subject === lone.subject && sameChange(it, lone))) continue;
    const replaced = replacedBy(lone, { cover, patches });
    if (replaced) {
      patches = patches.with(patches.indexOf(replaced), inPlaceOf(replaced, lone));
      continue;
    }
    const series = [...(cover ? [cover] : []), ...patches.filter(({ number }) => number)];
    const related = series.some(
      (it) => answers(lone, it) || answers(it, lone) || it.subject === lone.subject || shareFiles(it, lone),
    );
    if (related && series.every((it) => lone.version > it.version))
      [cover, patches] = [undefined, [...patches.filter(({ number }) => !number), lone]];
    else if (series.some((it) => answers(lone, it))) followUps.push(lone);
    else if (related && series.every((it) => isLater(it, lone))) continue;
    else if (series.length > 0 && lone.ancestors.length > 0) followUps.push(lone);
    else patches = [...patches, lone];
  }
  // Patches that are no versions of each other keep the order in which they were given.
  const place = (it: Letter): number => (it.number ? -1 : lones.indexOf(it.replaces ?? it));
  return { cover, patches: patches.toSorted((a, b) => place(a) - place(b)), followUps };
}

/** Finds the series in a mailbox or a folder: its newest version, in order, without replies or copies. */
export function orderSeries(letters: Letter[], origin: string): Ordered {
  const thread = linkThread(letters);
  const sent = shareVersions(thread.filter((it) => !it.reply && (it.number !== undefined || it.diff !== '')));
  const suggestions = thread.filter((it) => it.reply && it.diff !== '');
  if (sent.length === 0 && suggestions.length === 1) return { patches: suggestions, notes: [] };

  // "1/1" with no cover letter says no more than no number does.
  const hasCover = (patch: Letter): boolean =>
    sent.some((it) => isCover(it) && it.total === 1 && !byRevision(it, patch));
  const posted = sent.map((it) =>
    it.number === 1 && it.total === 1 && it.diff !== '' && !hasCover(it) ? { ...it, number: undefined } : it,
  );
  const numbered = posted.filter(({ number }) => number !== undefined);
  const lones = posted.filter(({ number }) => number === undefined);
  const { cover, patches, followUps } = withLonePatches(newestPosting(numbered, thread, origin), lones);
  checkWhole({ cover, patches: patches.filter(({ number }) => number) }, origin);
  if (patches.length === 0)
    throw new UsageError(
      `${origin}: is not a patch: it holds no unified diff${suggestions.length > 0 ? ', except in replies' : ''}`,
    );

  const version = Math.max(...patches.map((it) => (it.replaces ?? it).version));
  const taken = [...patches, ...patches.flatMap(({ replaces }) => replaces ?? []), ...followUps];
  const hasOlder = posted.some((it) => !isCover(it) && it.version < version && !taken.includes(it));
  const leftOut = [...followUps, ...suggestions].map(({ subject }) => `the diff in the reply "${subject}" is left out`);
  const superseded = hasOlder ? [`${origin} holds older versions too; this is v${version}`] : [];
  return { cover, patches, notes: [...superseded, ...leftOut] };
}

/** Files that were named one by one keep their order, unless their numbers give another. */
export function orderNamed(letters: Letter[]): Letter[] {
  const slots = letters.map((it) => it.replaces ?? it);
  const [first] = slots;
  const oneSeries = slots.every(
    ({ number, total, version }) => number && total === first?.total && version === first?.version,
  );
  const distinct = new Set(slots.map(({ number }) => number)).size === slots.length;
  return oneSeries && distinct ? letters.toSorted((a, b) => (a.number ?? 0) - (b.number ?? 0)) : letters;
}
