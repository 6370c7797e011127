import type { LogLine } from '../base/log-line.js';

// The kernel often prints what is wrong before it starts the report that has the stack. This file finds those lines.

/** Lines of one printk record have the same time. */
export type LoggedText = Pick<LogLine, 'text' | 'time' | 'level'>;

/** At most this many lines before a report can belong to it. The longest case is a dump of an address space. */
export const maxExplanationLines = 40;

const known = new RegExp(
  [
    '^={16,}$|^usercopy: |^list_(?:add|del) |^ ?slab |detected buffer overflow|^skbuff: |^ODEBUG: object |^\\[.* overwritten\\] ',
    '^kernel tried to execute |^unable to execute userspace |^FAULT_INJECTION: |^name \\S+, interval ',
    '^CFI failure at |^ref_tracker: |^Filesystem \\S+ get_tree\\(\\) |^Thread overran stack',
    // dump_page() prints these lines under CONFIG_DEBUG_VM.
    '^page(?:[:_]| dumped because: | does not match )|^(?:head|raw|memcg|aops):|^(?:\\w+ )?flags: ',
  ].join('|'),
);

/** The first line of a Rust panic. Its message follows in the same record. */
export const rustPanic = /^rust_kernel: panicked at (?:'.*', )?(.+?):(\d+):\d+/;
const startsRecord = new RegExp(`${rustPanic.source}|^(?:vma|mm) [0-9a-f]{16} `);

/** A task that logs an error and then its stack does both within this many microseconds. */
const togetherUs = 1e6;
const warningLevel = 4;

/**
 * Returns the last lines of `before` that explain the report that `first` starts. A `headless` report, such as a bare
 * stack dump, has no message of its own, so any warning or error that was logged just before it counts.
 */
export function explanationOf<T extends LoggedText>(before: readonly T[], first: LoggedText, headless: boolean): T[] {
  const explains = ({ text, time }: LoggedText): boolean =>
    known.test(text) || before.some((other) => other.time === time && startsRecord.test(other.text));
  const lines = before.slice(before.findLastIndex((line) => !explains(line)) + 1);
  const last = before.at(-1);
  if (lines.length > 0 || !headless || !last) return lines;
  const complains = last.level <= warningLevel && !/taint(?:s|ing) kernel/.test(last.text);
  return complains && first.time - last.time < togetherUs ? [last] : [];
}
