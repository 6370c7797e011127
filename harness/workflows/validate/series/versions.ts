import { UsageError } from '../../../base/errors.js';
import { groupBy } from '../../../base/group-by.js';
import type { Mail } from './mail.js';
import { inPlaceOf, isLater, sameChange } from './resent.js';
import { byNumber, byRevision, isCover, isReplyTo } from './thread.js';

/** One version of a numbered series. Its patches are in order, and some may be missing. */
export interface SeriesVersion {
  cover?: Mail;
  patches: Mail[];
}

const totalOf = ({ cover, patches }: SeriesVersion): number =>
  Math.max(cover?.total ?? 0, ...patches.map(({ total = 0 }) => total));

function missingFrom(sent: SeriesVersion): number[] {
  const numbers = Array.from({ length: Math.min(totalOf(sent), 1000) }, (_, at) => at + 1);
  return numbers.filter((number) => !sent.patches.some((it) => it.number === number));
}

/** Picks the later of two patches that have the same version and number. */
function laterOf(a: Mail, b: Mail, origin: string): Mail {
  if (sameChange(a, b)) return a;
  const follows = (one: Mail, other: Mail): boolean =>
    one.total === other.total &&
    (isLater(one, other) || (one.subject === other.subject && (one.date ?? 0) > (other.date ?? Number.NaN)));
  if (follows(b, a) && !isReplyTo(a, b)) return inPlaceOf(a, b);
  if (follows(a, b)) return inPlaceOf(b, a);
  throw new UsageError(
    `${origin} has two patches numbered ${a.number}, "${a.subject}" and "${b.subject}"; give one series at a time`,
  );
}

function versionOf(mails: Mail[], origin: string): SeriesVersion {
  const copies = groupBy(
    mails.filter((it) => !isCover(it)),
    ({ number }) => number,
  );
  const patches = [...copies.values()].map((same) =>
    same.toSorted((a, b) => a.ancestors.length - b.ancestors.length).reduce((a, b) => laterOf(a, b, origin)),
  );
  const covers = mails.filter(isCover).sort((a, b) => (b.date ?? 0) - (a.date ?? 0));
  return { cover: covers[0], patches: patches.sort(byNumber) };
}

/**
 * Whether a version consists of individually resent patches, and is not a whole series with some mails missing. A whole
 * series starts with a cover letter or its first patch, and the other patches reply to that.
 */
function isPartial(sent: SeriesVersion, earlier: Mail[], thread: Mail[]): boolean {
  const { cover, patches } = sent;
  if (cover || missingFrom(sent).length === 0) return false;
  return patches.every((patch) => {
    const series = earlier.filter(({ total }) => total === patch.total);
    const repliesToOriginal = series.some((it) => it.number === patch.number && isReplyTo(patch, it));
    if (patch.number === 1) return repliesToOriginal && !patches.some((it) => isReplyTo(it, patch));
    const [parent] = patch.ancestors;
    return repliesToOriginal || (series.length > 0 && (!parent || thread.some(({ id }) => id === parent)));
  });
}

/** The newest version among numbered mails, with resent patches substituted. `thread` holds all the mails. */
export function newestVersion(numbered: Mail[], thread: Mail[], origin: string): SeriesVersion {
  const sorted = numbered.toSorted(byRevision);
  const last = sorted.at(-1);
  if (!last) return { patches: [] };
  const earlier = sorted.filter((it) => byRevision(it, last) < 0);
  const sent = versionOf(sorted.slice(earlier.length), origin);
  if (!isPartial(sent, earlier, thread)) return sent;

  const before = newestVersion(earlier, thread, origin);
  if (totalOf(before) !== totalOf(sent)) return sent;
  const resent = sent.patches.map((patch) => {
    const replaced = before.patches.find(({ number }) => number === patch.number);
    return replaced ? inPlaceOf(replaced, patch) : patch;
  });
  const kept = before.patches.filter(({ number }) => !resent.some((it) => it.number === number));
  return { ...before, patches: [...kept, ...resent].sort(byNumber) };
}

/** Rejects a series with a gap, which would otherwise be tested as if it were complete. */
export function checkComplete(sent: SeriesVersion, origin: string): void {
  const empty = sent.patches.find(({ diff }) => diff === '');
  if (empty)
    throw new UsageError(
      `${origin}: patch ${empty.number}/${empty.total}, "${empty.subject}", holds no diff; was it sent as HTML?`,
    );
  const missing = missingFrom(sent).map((number) => `${number}/${totalOf(sent)}`);
  if (missing.length === 0) return;
  const version = (sent.cover ?? sent.patches[0])?.version ?? 1;
  const which = `${missing.slice(0, 10).join(', ')}${version > 1 ? ` of v${version}` : ''}`;
  throw new UsageError(`${origin} lacks patch ${which}; to validate a part of a series, name its files one by one`);
}
