import type { Mail } from './mail.js';

export const isCover = ({ number, reply }: Mail): boolean => number === 0 && !reply;

/** Whether a mail is below another in a thread, at any depth. */
export const isReplyTo = (mail: Mail, other: Mail): boolean =>
  other.id !== undefined && mail.ancestors.includes(other.id);

/** A mail's nearest ancestor among the given mails. */
export function nearestAbove(mail: Mail, among: Mail[]): Mail | undefined {
  return mail.ancestors.map((id) => among.find((it) => it.id === id)).find(Boolean);
}

export const byNumber = (a: Mail, b: Mail): number => (a.number ?? 0) - (b.number ?? 0);

/** Orders mails by the version in their subjects, and then by "RESEND". */
export const byRevision = (a: Mail, b: Mail): number => a.version - b.version || Number(a.resend) - Number(b.resend);

/** Completes each mail's ancestors from the other mails, because some mailers name only the parent. */
export function linkThread(mails: Mail[]): Mail[] {
  const byId = new Map(mails.map((it) => [it.id, it]));
  return mails.map((mail) => {
    const ancestors = new Set(mail.ancestors);
    for (const id of ancestors) for (const above of byId.get(id)?.ancestors ?? []) ancestors.add(above);
    return { ...mail, ancestors: [...ancestors].filter((id) => id !== mail.id) };
  });
}

/** Copies the version between a cover letter and its patches, where only one of them states it. */
export function shareVersions(posted: Mail[]): Mail[] {
  const covers = posted.filter(isCover);
  const sameTotal = (mail: Mail): Mail[] => posted.filter(({ total }) => total === mail.total);
  // Files from `git format-patch` have no thread, so a cover letter with no patches of its own version adopts them.
  const strayCover = (patch: Mail): Mail | undefined =>
    covers.length === 1 && patch.ancestors.length === 0
      ? covers.find(
          (cover) =>
            cover.total === patch.total &&
            !posted.some((it) => it.number && (byRevision(it, cover) === 0 || isReplyTo(cover, it))),
        )
      : undefined;
  const parentOf = (patch: Mail): Mail | undefined => nearestAbove(patch, sameTotal(patch)) ?? strayCover(patch);

  const revisionOf = (mail: Mail, seen: Mail[] = []): Mail => {
    const parent = mail.number && !seen.includes(mail) ? parentOf(mail) : undefined;
    const inherited = parent && revisionOf(parent, [...seen, mail]);
    return inherited && byRevision(inherited, mail) > 0 ? inherited : mail;
  };
  return posted.map((mail) => {
    const own = isCover(mail) ? posted.filter((it) => it.number && parentOf(it) === mail) : [];
    const { version, resend } = own.map((it) => revisionOf(it)).sort(byRevision)[0] ?? revisionOf(mail);
    return { ...mail, version, resend };
  });
}
