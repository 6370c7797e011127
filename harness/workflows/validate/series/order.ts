import { UsageError } from '../../../base/errors.js';
import type { Mail } from './mail.js';
import { earlierWithSubject, inPlaceOf, isLater, sameChange } from './resent.js';
import { byNumber, byRevision, isCover, isReplyTo, linkThread, nearestAbove, shareVersions } from './thread.js';
import { checkComplete, newestVersion, type SeriesVersion } from './versions.js';

export interface OrderedSeries extends SeriesVersion {
  notes: string[];
}

const filesOf = ({ diff }: Mail): string[] => diff.match(/(?<=^\+\+\+ )(?!\/dev\/null)\S+/gm) ?? [];
const shareFiles = (a: Mail, b: Mail): boolean => filesOf(a).some((file) => filesOf(b).includes(file));

/** The patch that an unnumbered one replaces: one with the same subject, or else the older one that it replies to. */
function replacedBy(patch: Mail, { cover, patches }: SeriesVersion): Mail | undefined {
  const sameSubject = earlierWithSubject(patch, patches);
  if (sameSubject) return sameSubject;
  const above = nearestAbove(patch, [...patches, ...patches.flatMap(({ replaces }) => replaces ?? [])]);
  const answered = above && patches.find((it) => it === above || it.replaces === above);
  // A reply to the first mail of a series may be the next version of the whole series.
  const opensSeries = !cover && answered?.number === 1 && patches.length > 1;
  return answered && patch.version > answered.version && !opensSeries ? answered : undefined;
}

/** Adds unnumbered patches. Each is a resend, a new version of the whole series, a follow-up or an extra patch. */
function withUnnumbered(sent: SeriesVersion, unnumbered: Mail[]): SeriesVersion & { followUps: Mail[] } {
  let { cover, patches } = sent;
  const followUps: Mail[] = [];
  for (const patch of unnumbered.toSorted((a, b) => byRevision(a, b) || a.ancestors.length - b.ancestors.length)) {
    if (patches.some((it) => it.subject === patch.subject && sameChange(it, patch))) continue;
    const replaced = replacedBy(patch, { cover, patches });
    if (replaced) {
      patches = patches.with(patches.indexOf(replaced), inPlaceOf(replaced, patch));
      continue;
    }
    const series = [...(cover ? [cover] : []), ...patches.filter(({ number }) => number)];
    const related = series.some(
      (it) => isReplyTo(patch, it) || isReplyTo(it, patch) || it.subject === patch.subject || shareFiles(it, patch),
    );
    if (related && series.every((it) => patch.version > it.version))
      [cover, patches] = [undefined, [...patches.filter(({ number }) => !number), patch]];
    else if (series.some((it) => isReplyTo(patch, it))) followUps.push(patch);
    else if (related && series.every((it) => isLater(it, patch))) continue;
    else if (series.length > 0 && patch.ancestors.length > 0) followUps.push(patch);
    else patches = [...patches, patch];
  }
  // Unrelated patches keep the order in which they were given.
  const place = (it: Mail): number => (it.number ? -1 : unnumbered.indexOf(it.replaces ?? it));
  return { cover, patches: patches.toSorted((a, b) => place(a) - place(b)), followUps };
}

/** Finds the series in a mailbox or a folder: its newest version, in order, without replies or copies. */
export function orderSeries(mails: Mail[], origin: string): OrderedSeries {
  const thread = linkThread(mails);
  const sent = shareVersions(thread.filter((it) => !it.reply && (it.number !== undefined || it.diff !== '')));
  const suggestions = thread.filter((it) => it.reply && it.diff !== '');
  if (sent.length === 0 && suggestions.length === 1) return { patches: suggestions, notes: [] };

  // Without a cover letter, "1/1" means the same as no number.
  const hasCover = (patch: Mail): boolean => sent.some((it) => isCover(it) && it.total === 1 && !byRevision(it, patch));
  const posted = sent.map((it) =>
    it.number === 1 && it.total === 1 && it.diff !== '' && !hasCover(it) ? { ...it, number: undefined } : it,
  );
  const numbered = posted.filter(({ number }) => number !== undefined);
  const unnumbered = posted.filter(({ number }) => number === undefined);
  const { cover, patches, followUps } = withUnnumbered(newestVersion(numbered, thread, origin), unnumbered);
  checkComplete({ cover, patches: patches.filter(({ number }) => number) }, origin);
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
export function orderNamed(mails: Mail[]): Mail[] {
  const slots = mails.map((it) => it.replaces ?? it);
  const [first] = slots;
  const oneSeries = slots.every(
    ({ number, total, version }) => number && total === first?.total && version === first?.version,
  );
  const distinct = new Set(slots.map(({ number }) => number)).size === slots.length;
  return oneSeries && distinct ? mails.toSorted(byNumber) : mails;
}
