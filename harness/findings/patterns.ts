import type { FindingKind } from '../spec/suite/finding-kinds.js';
import { complaints } from './complaints.js';
import { faultingFrames, namedFunctions } from './frames.js';
import {
  allocationLeft,
  locationOf,
  normaliseMessage,
  type Reading,
  readBug,
  readComplaint,
  readHeldLock,
  readKasan,
  readKfence,
  readLeak,
  readLeakyWork,
  readOops,
  readPagePoison,
  readPanic,
  readPositiveInit,
  readRace,
  readSlabBug,
  readStall,
  readWarning,
  showsInjectedFault,
} from './readers.js';

/** Describes how to recognise and read one type of kernel report. */
export interface Pattern {
  /** Matches the report's first line. */
  start: RegExp;
  /** Matches its last line. By default a report ends with its first stack. */
  end?: RegExp;
  /** For a report with no stack, matches the other lines that belong to it. */
  body?: RegExp;
  /** Whether the stacks of other tasks and CPUs that follow belong to the report. */
  showsOthers?: boolean;
  fatal?: boolean;
  /** Whether the line before `start` is the report's message, if the report has not begun earlier. */
  followsMessage?: boolean;
  /** If an unfinished report's first line matches this, `start` continues that report. */
  completes?: RegExp;
  /** Returns undefined if the lines turn out not to be a finding. */
  read: (match: string[], lines: string[]) => Reading | undefined;
}

/** Matches the title of the kernel's complaint that it could not allocate some memory. */
export const refusedAllocation = /^(vmalloc error|page allocation failure)/;

/** The first line of both a WARN and a BUG. */
export const cutHere = /^-+\[ cut here \]-+$/;
const endTrace = /^---\[ end trace /;
const singleLine = /^/;
/** The line of equals signs that ends a sanitizer's report. KMSAN's is the shortest. */
const separator = /^={53,}$/;
const heldLocks =
  /^-+$|(?:Not tainted|Tainted: )|^\S.* is leaving the kernel |^(?:\d+|no) locks? held by |^locks held by |^ +#\d+: /;

export const panicStart = /^Kernel panic - not syncing: (.*)/;

/** Panics that are only a consequence of the report before them. */
export const consequentPanic =
  /^(?:(?:.*: )?Fatal exception|Oops|Aiee|.*panic_on_(?:warn|oom|taint)|kasan\.fault|softlockup:|hung_task:|Hard LOCKUP|RCU Stall|System is deadlocked on memory)/;

const slabBug = /^BUG \S+ \(.*?\): ([^:.]*)/;

/** Pairs of reports that describe one defect. Each pair matches a line of the first and a line of the second. */
export const doubleReports: readonly [RegExp, RegExp][] = [
  [/^\w+: detected buffer overflow: /, /^kernel BUG at lib\/string_helpers\.c/],
  [slabBug, /^WARNING: .*\bmm\/slub\.c:/],
  [/^dev_attr_show: .* bad count/, /^fill_read_buffer: |^OOB write or bad count /],
];

/** KASAN's report of an access that is about to fault. It is merged into the oops that follows. */
export const faultingAccess = /^BUG: KASAN: (?:null-ptr-deref|user-memory-access|wild-memory-access) /;

const oops = (start: RegExp, what: string): Pattern => ({
  start,
  end: endTrace,
  fatal: true,
  read: (_, lines) => readOops(what, lines),
});

const readOom = (): Reading => ({ kind: 'oom', what: 'out of memory', where: false });

const stall = (start: RegExp, what: string): Pattern => ({
  start,
  showsOthers: true,
  read: (_, lines) => readStall(what, lines),
});

/** A report with a fixed title, in which `$1` stands for the first group of `start`. */
const simple = (start: RegExp, kind: FindingKind, what: string, more?: Partial<Pattern>): Pattern => ({
  start,
  ...more,
  read: ([, detail = '']) => ({ kind, what: what.replace('$1', () => normaliseMessage(detail)) }),
});

const lockdep = (start: RegExp): Pattern => simple(start, 'lockdep', 'lockdep: $1');

/** A stack dump that is not part of any report. */
export const bareStack: Pattern = {
  followsMessage: true,
  start: /^CPU: \d+ (?:UID: \d+ )?PID: \d+ Comm: |^Call [Tt]race:$/,
  read: (_, lines) => (showsInjectedFault(lines) ? undefined : { kind: 'warning', what: 'stack dump' }),
};

/** The kernel's reports. The first pattern that matches a line wins. docs/architecture.md shows how to add one. */
export const patterns: readonly Pattern[] = [
  { start: cutHere, end: endTrace, read: (_, lines) => readWarning(lines) },
  {
    start: /^WARNING: CPU: \d+ PID: \d+ at (?:(.+?):(\d+) )?(\S+\+0x.*|0x.*)?/,
    end: endTrace,
    completes: cutHere,
    read: ([, file, line, address], lines) => readWarning(lines, locationOf(file, line), address),
  },
  {
    // This is the format since Linux 6.19. The failed condition may be in brackets before the file.
    start: /^WARNING: (?:\[.*\] ?)?(?:(.+?):(\d+) )?at (.*), CPU#\d+: /,
    end: endTrace,
    completes: cutHere,
    // The console's log level hides this format's "cut here" line, and a dead kernel leaves only its console.
    followsMessage: true,
    read: ([, file, line, address], lines) => readWarning(lines, locationOf(file, line), address),
  },
  { start: allocationLeft, end: singleLine, read: readLeak },
  { start: /^do_init_module: '(\S+)'->init suspiciously returned /, read: readPositiveInit },
  { start: /^(\S+): init suspiciously returned /, end: singleLine, read: readPositiveInit },

  { start: /^BUG: KASAN: (.+?)(?: in (.*))?$/, end: separator, read: readKasan },
  { start: /^BUG: KCSAN: (.+?) in (.*)/, end: separator, read: readRace },
  {
    start: /^BUG: ((?:KFENCE|KMSAN): .+?) in /,
    end: separator,
    read: readKfence,
  },
  {
    start: /^UBSAN: (.+?) in (.+):(\d+):\d+$/,
    end: /^---\[ end trace |^={60,}$/,
    completes: cutHere,
    read: ([, type, file, line]) => ({ kind: 'ubsan', what: `UBSAN: ${type}`, location: locationOf(file, line) }),
  },

  {
    start: /^WARNING: (lock held when returning to user space)!/,
    body: heldLocks,
    read: ([, what = ''], lines) => readHeldLock(what, lines),
  },
  {
    start: /^WARNING: .*\/\d+ still has locks held!/,
    read: (_, lines) => readHeldLock('exit with a lock held', lines),
  },
  lockdep(/^WARNING: (possible (?:circular locking dependency|recursive locking|irq lock inversion)) /),
  lockdep(/^WARNING: (\S+-safe -> \S+-unsafe lock order) detected/),
  lockdep(/^WARNING: (inconsistent lock state|suspicious RCU usage|held lock freed|chain_key collision)/),
  lockdep(/^WARNING: (bad unlock balance|bad contention|Nested lock was not taken)/),
  lockdep(/^\[ BUG: (Invalid wait context) \]/),
  lockdep(/^INFO: (trying to register non-static key)/),
  lockdep(/^BUG: (MAX_\w+ too low|looking up invalid subclass)/),
  lockdep(/^BUG: ((?:spinlock|rwlock) .+?) on CPU#/),
  simple(/^BUG: key \S+ has not been registered!/, 'lockdep', 'lockdep: unregistered key', { end: singleLine }),

  simple(/^BUG: sleeping function called from invalid context/, 'atomic-sleep', 'sleep in atomic context'),
  simple(/^BUG: (scheduling while atomic|scheduling in a non-blocking section)/, 'atomic-sleep', '$1'),

  stall(/^(?:watchdog: )?BUG: soft lockup - /, 'soft lockup'),
  stall(/^(?:(?:NMI )?watchdog: )?(?:CPU\d+: )?Watchdog detected hard LOCKUP/, 'hard lockup'),
  stall(/^(?:rcu: )?INFO: rcu_\w+ (?:self-)?detected (?:expedited )?stall/, 'RCU stall'),
  stall(/^BUG: workqueue lockup - /, 'workqueue lockup'),
  simple(/^INFO: task .*:\d+ blocked (?:in I\/O wait )?for more than /, 'hang', 'task blocked', { showsOthers: true }),
  {
    start: /^.{1,16} invoked oom-killer: /,
    end: /: Killed process \d+ |^Out of memory and no killable/,
    read: readOom,
  },
  {
    start: /^(?:Memory cgroup out|Out) of memory(?: \(\w+\))?: Killed process \d+ /,
    end: /Killed process/,
    completes: / invoked oom-killer: /,
    read: readOom,
  },
  simple(/^.{1,16}: (page allocation failure|vmalloc error): /, 'warning', '$1'),

  {
    start: /^[Kk]ernel BUG at (?:(.+):(\d+)!)?/,
    end: endTrace,
    fatal: true,
    completes: cutHere,
    read: readBug,
  },
  oops(/^(?:BUG: |Unable to handle )kernel NULL pointer dereference/, 'NULL pointer dereference'),
  oops(/^BUG: unable to handle page fault |^Unable to handle kernel .* at virtual address /, 'page fault'),
  oops(/^BUG: (?:\S+ )?stack guard page was hit|^(?:traps: )?PANIC: double fault/, 'stack overflow'),
  {
    start: /^(?:Oops: |Internal error: )?([A-Za-z][^:,]*)(?:, [^:]*|: [\w -]+)?: [0-9a-f]{4,16} \[#\d+\]/,
    end: endTrace,
    fatal: true,
    read: ([, what = ''], lines) => readOops(normaliseMessage(what), lines),
  },
  {
    start: panicStart,
    end: /^---\[ end Kernel panic|^Rebooting in /,
    showsOthers: true,
    fatal: true,
    read: readPanic,
  },

  simple(/^BUG: (using \S+ in preemptible) /, 'bug', 'BUG: $1 code'),
  simple(/^BUG: (Bad page \w+|Bad rss-counter state)/, 'bug', 'BUG: $1'),
  { start: /^BUG: workqueue leaked/, read: readLeakyWork },
  { start: slabBug, read: readSlabBug },
  { start: /^pagealloc: (?:memory corruption|single bit error)/, read: readPagePoison },
  simple(/^irq \d+: (nobody cared)/, 'warning', 'interrupt for which $1'),
  {
    start: /^unchecked MSR access error: (\w+) .* at rIP: /,
    read: ([, instruction], lines) => ({
      kind: 'warning',
      what: `unchecked ${instruction}`,
      frames: [...namedFunctions(lines[0] ?? ''), ...faultingFrames(lines)],
    }),
  },

  ...complaints.map(
    (complaint): Pattern => ({
      start: complaint.line,
      end: singleLine,
      read: (match, lines) => readComplaint(complaint, match, lines),
    }),
  ),
  // This catches every other BUG, so it must stay last.
  simple(/^BUG: ([^:]*)/, 'bug', 'BUG: $1'),
];
