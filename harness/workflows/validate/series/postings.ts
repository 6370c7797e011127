import { UsageError } from '../../../base/errors.js';
import { groupBy } from '../../../base/group-by.js';
import type { Letter } from './mail.js';
import { inPlaceOf, isLater, sameChange } from './resent.js';
import { answers, byRevision, isCover } from './thread.js';

/** One version of a numbered series. Its patches are in order, and some may be missing. */
export interface Posting {
  cover?: Letter;
  patches: Letter[];
}

const totalOf = ({ cover, patches }: Posting): number =>
  Math.max(cover?.total ?? 0, ...patches.map(({ total = 0 }) => total));

function missingFrom(posting: Posting): number[] {
  const numbers = Array.from({ length: Math.min(totalOf(posting), 1000) }, (_, at) => at + 1);
  return numbers.filter((number) => !posting.patches.some((it) => it.number === number));
}

/** Which of two patches with the same version and number counts. */
function laterOf(a: Letter, b: Letter, origin: string): Letter {
  if (sameChange(a, b)) return a;
  const follows = (one: Letter, other: Letter): boolean =>
    one.total === other.total &&
    (isLater(one, other) || (one.subject === other.subject && (one.date ?? 0) > (other.date ?? Number.NaN)));
  if (follows(b, a) && !answers(a, b)) return inPlaceOf(a, b);
  if (follows(a, b)) return inPlaceOf(b, a);
  throw new UsageError(
    `${origin} has two patches numbered ${a.number}, "${a.subject}" and "${b.subject}"; give one series at a time`,
  );
}

function postingOf(letters: Letter[], origin: string): Posting {
  const copies = groupBy(
    letters.filter((it) => !isCover(it)),
    ({ number }) => number,
  );
  const patches = [...copies.values()].map((same) =>
    same.toSorted((a, b) => a.ancestors.length - b.ancestors.length).reduce((a, b) => laterOf(a, b, origin)),
  );
  const covers = letters.filter(isCover).sort((a, b) => (b.date ?? 0) - (a.date ?? 0));
  return { cover: covers[0], patches: patches.sort((a, b) => (a.number ?? 0) - (b.number ?? 0)) };
}

/**
 * Whether a version is some patches that were sent again by themselves, and not a whole series of which the mailbox
 * lacks a part. A whole series starts with a cover letter or its first patch, and the rest answer that.
 */
function isPartial(posting: Posting, earlier: Letter[], thread: Letter[]): boolean {
  const { cover, patches } = posting;
  if (cover || missingFrom(posting).length === 0) return false;
  return patches.every((patch) => {
    const series = earlier.filter(({ total }) => total === patch.total);
    const answersItsOwn = series.some((it) => it.number === patch.number && answers(patch, it));
    if (patch.number === 1) return answersItsOwn && !patches.some((it) => answers(it, patch));
    const [parent] = patch.ancestors;
    return answersItsOwn || (series.length > 0 && (!parent || thread.some(({ id }) => id === parent)));
  });
}

/** The newest version among numbered letters, with each patch that was sent again in its place. `thread` is all the mail. */
export function newestPosting(numbered: Letter[], thread: Letter[], origin: string): Posting {
  const sorted = numbered.toSorted(byRevision);
  const last = sorted.at(-1);
  if (!last) return { patches: [] };
  const earlier = sorted.filter((it) => byRevision(it, last) < 0);
  const posting = postingOf(sorted.slice(earlier.length), origin);
  if (!isPartial(posting, earlier, thread)) return posting;

  const before = newestPosting(earlier, thread, origin);
  if (totalOf(before) !== totalOf(posting)) return posting;
  const resent = posting.patches.map((patch) => {
    const replaced = before.patches.find(({ number }) => number === patch.number);
    return replaced ? inPlaceOf(replaced, patch) : patch;
  });
  const kept = before.patches.filter(({ number }) => !resent.some((it) => it.number === number));
  return { ...before, patches: [...kept, ...resent].sort((a, b) => (a.number ?? 0) - (b.number ?? 0)) };
}

/** Refuses a series with a gap: the rest would be tested as if it were all. */
export function checkWhole(posting: Posting, origin: string): void {
  const empty = posting.patches.find(({ diff }) => diff === '');
  if (empty)
    throw new UsageError(
      `${origin}: patch ${empty.number}/${empty.total}, "${empty.subject}", holds no diff; was it sent as HTML?`,
    );
  const missing = missingFrom(posting).map((number) => `${number}/${totalOf(posting)}`);
  if (missing.length === 0) return;
  const version = (posting.cover ?? posting.patches[0])?.version ?? 1;
  const which = `${missing.slice(0, 10).join(', ')}${version > 1 ? ` of v${version}` : ''}`;
  throw new UsageError(`${origin} lacks patch ${which}; to validate a part of a series, name its files one by one`);
}
