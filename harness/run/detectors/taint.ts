import type { Report } from '../../findings/report.js';

/** A taint flag that indicates harm, and the reports that set it. */
interface HarmfulFlag {
  bit: number;
  cause: string;
  setBy(report: Report): boolean;
}

const ofKind =
  (...kinds: Report['kind'][]) =>
  ({ kind }: Report): boolean =>
    kinds.includes(kind);

const harmfulFlags: HarmfulFlag[] = [
  { bit: 4, cause: 'a machine check', setBy: ofKind('panic') },
  { bit: 5, cause: 'a bad page or access', setBy: ofKind('kasan', 'bug', 'oops') },
  { bit: 7, cause: 'an oops', setBy: ofKind('oops', 'bug', 'panic') },
  {
    bit: 9,
    cause: 'a warning',
    // Reports of several kinds are printed through WARN(), whereas a bare stack dump has the kind "warning" but sets no
    // flag.
    setBy: (report) =>
      ofKind('atomic-sleep', 'bug')(report) || /\[ cut here \]|^WARNING: (?:CPU: |.*, CPU#\d)/m.test(report.text),
  },
  { bit: 14, cause: 'a soft lockup', setBy: ofKind('stall') },
];

/** Describes each harmful taint flag that no report explains. This catches a report that the parser does not know. */
export function unexplainedTaints(flags: number, reports: readonly Report[]): string[] {
  return harmfulFlags.filter(({ bit, setBy }) => flags & (1 << bit) && !reports.some(setBy)).map(({ cause }) => cause);
}
