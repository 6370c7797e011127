import type { Mail } from './mail.js';
import { byRevision, isReplyTo } from './thread.js';

/** A second copy of a patch may have a list's footer, or another signature. */
const change = ({ diff }: Mail): string => diff.replace(/^(-- ?|_{20,})\n(?![ +@-]|diff ).*/ms, '').trimEnd();

export const sameChange = (a: Mail, b: Mail): boolean => change(a) === change(b);

/** Whether the thread, or else the subject, says that a mail was sent after another. */
export const isLater = (mail: Mail, other: Mail): boolean =>
  isReplyTo(mail, other) || (!isReplyTo(other, mail) && byRevision(mail, other) > 0);

/** Gives a resent patch the position of the one that it replaces. */
export function inPlaceOf(earlier: Mail, later: Mail): Mail {
  return { ...later, number: earlier.number, total: earlier.total, replaces: earlier.replaces ?? earlier };
}

/** Finds the earlier patch with the same subject. If there are several, the number or the thread decides. */
export function earlierWithSubject(mail: Mail, patches: Mail[]): Mail | undefined {
  const matches = patches.filter((it) => it.subject === mail.subject && isLater(mail, it));
  return matches.find((it) => it.number === mail.number) ?? matches.findLast((it) => isReplyTo(mail, it)) ?? matches[0];
}

/** Among files that were `named` individually, substitutes each later version of a numbered patch for that patch. */
export function placeResent(patches: Mail[], named: Mail[]): Mail[] {
  const resent = named.filter((it) => earlierWithSubject(it, patches)?.number);
  const placed = patches.filter((it) => !resent.includes(it));
  for (const mail of resent.toSorted(byRevision)) {
    const earlier = earlierWithSubject(mail, placed);
    if (earlier) placed[placed.indexOf(earlier)] = inPlaceOf(earlier, mail);
    else if (!placed.some((it) => it.replaces && it.subject === mail.subject && isLater(it, mail))) placed.push(mail);
  }
  return placed;
}

export function resentNotes(patches: Mail[]): string[] {
  return patches.flatMap(({ replaces, version, subject }, at) => {
    if (!replaces) return [];
    const as = version > replaces.version ? ` as v${version}` : '';
    return `patch ${at + 1}/${patches.length}, "${subject}", was sent again${as}, and the later one is taken`;
  });
}
