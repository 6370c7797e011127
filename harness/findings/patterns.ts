import type { FindingKind, RawFrame, Report } from './finding.js';
import { culprit, faultingFrames, interruptedFrames, parseAddress, parseFrames, plainName } from './frames.js';

/** What a report says, as far as its pattern can tell. */
export interface Reading {
  kind: FindingKind;
  /** The title, up to the function. */
  what: string;
  /** Default: the stack of the context that printed the report. */
  frames?: RawFrame[];
  /** The function for the title, where the stack does not decide it; `false` for none. */
  where?: string | false;
  location?: Report['location'];
}

/** One shape of report. */
export interface Pattern {
  /** Its first line. */
  start: RegExp;
  /** Its last line; by default the end of its first stack. */
  end?: RegExp;
  /** Where a stack is optional, the only other lines that belong to it. */
  body?: RegExp;
  /** Later stacks of other tasks and CPUs belong to it. */
  showsOthers?: boolean;
  fatal?: boolean;
  /** It is the second half of an unfinished report whose first line fits this. */
  completes?: RegExp;
  /** Gives nothing where the lines turn out to be no finding. */
  read: (match: string[], lines: string[]) => Reading | undefined;
}

const cutHere = /^-+\[ cut here \]-+$/;
const endTrace = /^---\[ end trace /;
const rule = /^={60,}$/;
const heldLocks =
  /^-+$|(?:Not tainted|Tainted: )|^\S.* is leaving the kernel |^(?:\d+|no) locks? held by |^locks held by |^ +#\d+: /;

/** The first line of a panic. */
export const panicStart = /^Kernel panic - not syncing: (.*)/;

/** Panics that only follow from the report before them. */
export const consequentPanic =
  /^(?:Fatal exception|Oops|Aiee|.*panic_on_(?:warn|oom|taint)|kasan\.fault|softlockup:|hung_task:|Hard LOCKUP|RCU Stall|System is deadlocked on memory)/;

/** Lines before a report's first that belong to it. */
export const leadIn =
  /^={16,}$|^usercopy: |^list_(?:add|del) |^ ?slab |detected buffer overflow|^skbuff: |^kernel tried to execute |^unable to execute userspace |^ODEBUG: object |^FAULT_INJECTION: |^name \S+, interval /;

/** Takes out of a message what changes from run to run. */
function steady(message: string): string {
  return message
    .replace(/\+0x[0-9a-f]+\/0x[0-9a-f]+/g, '')
    .replace(/\S+\/\d+\b/g, 'TASK')
    .replace(/\b(?:0x[0-9a-f]+|[0-9a-f]{8,}|\d+)\b/g, 'N')
    .trim();
}

function find(lines: string[], pattern: RegExp): string[] | undefined {
  for (const line of lines) {
    const match = pattern.exec(line);
    if (match) return match;
  }
  return undefined;
}

function place(file: string | undefined, line: string | undefined): Report['location'] {
  return file && line ? { file, line: Number(line) } : undefined;
}

const allocationLeft = /^(.+):(\d+) module (\S+) func:(\S+) has \d+ allocated at module unload/;

function readLeak([, file = '', line, module, name]: string[]): Reading {
  return { kind: 'leak', what: 'memory leak', where: name, frames: [], location: { file, line: Number(line), module } };
}

/** A WARN is the envelope of several detectors; its message says which. */
function readWarning(lines: string[], location?: Report['location'], address = ''): Reading {
  const leak = find(lines, allocationLeft);
  if (leak) return readLeak(leak);
  const object = find(lines, /^ODEBUG: (\w+) (.+?) \(active state \d+\) object.* type: (\w+)/);
  if (object) return { kind: 'debug-objects', what: `ODEBUG: ${object[1]} of ${object[2]} ${object[3]}` };
  if (find(lines, /^ODEBUG: object /)) return { kind: 'debug-objects', what: 'ODEBUG: wrong stack annotation' };
  const check = find(lines, /^DEBUG_(?:LOCKS|RWSEMS)_WARN_ON\(.*?\)(?=$|: )/);
  if (check) return { kind: 'lockdep', what: `lockdep: ${check[0]}` };
  if (find(lines, /^Voluntary context switch within RCU/)) {
    return { kind: 'atomic-sleep', what: 'sleep in an RCU read-side section' };
  }
  const known = find(lines, /^refcount_t: [^.]+|^list_(?:add|del) (?:corruption|double add)/);
  if (known) return { kind: 'warning', what: `WARNING: ${known[0]}`, location };
  const own = parseAddress(address);
  const traced = faultingFrames(lines);
  const frames = traced.length === 0 && own ? [{ ...own, exact: true }] : traced;
  const name = own?.symbol && plainName(own.symbol);
  const caller = culprit(frames);
  const where = name && caller && name !== caller ? `${name}, called from ${caller}` : (name ?? caller);
  return { kind: 'warning', what: 'WARNING', where, frames, location };
}

function readKasan([, type = '', address = '']: string[], lines: string[]): Reading {
  const access = find(lines, /^(Read|Write) (?:of size \d+ )?at addr /)?.[1]?.toLowerCase();
  const traced = faultingFrames(lines.slice(0, endOfFirstStack(lines)));
  const own = parseAddress(address);
  const frames = traced.length === 0 && own ? [own] : traced;
  return { kind: 'kasan', what: `KASAN: ${type}${access ? ` ${access}` : ''}`, frames };
}

function endOfFirstStack(lines: string[]): number {
  const end = lines.findIndex((line) => /^(?:Allocated|Freed) by |^The buggy address /.test(line));
  return end < 0 ? lines.length : end;
}

/** Either side of a race may be the one to notice it, so the choice between them must not follow their order. */
function readRace([, type, functions = '']: string[], lines: string[]): Reading {
  const starts = lines.flatMap((line, index) => (/ to 0x[0-9a-f]+ of \d+ bytes by /.test(line) ? [index] : []));
  const sides = starts.map((start, index) => {
    const frames = parseFrames(lines.slice(start, starts[index + 1]));
    const writes = /write/.test(lines[start] ?? '');
    const rank = `${frames.some((frame) => frame.module) ? 0 : 1}${writes ? 0 : 1}${frames[0]?.symbol}+${frames[0]?.offset}`;
    return { frames, rank };
  });
  sides.sort((a, b) => (a.rank < b.rank ? -1 : 1));
  const names = functions.split(' / ').map((name) => plainName(name.replace(/[+ ].*/, '')));
  return { kind: 'kcsan', what: `KCSAN: ${type}`, where: names.sort().join(' / '), frames: sides[0]?.frames ?? [] };
}

/** The place of a lock that was never released is where it was taken. */
function readHeldLock(what: string, lines: string[]): Reading {
  const frames = lines.flatMap((line) => parseAddress(/^ +#\d+: .*, at: (.*)/.exec(line)?.[1] ?? '') ?? []);
  return { kind: 'lockdep', what: `lockdep: ${what}`, frames: frames.reverse() };
}

/** A stall shows several stacks, some of them bystanders'. */
function readStall(what: string, lines: string[]): Reading {
  const starts = lines.flatMap((line, index) => (/^CPU: \d+ |^task:/.test(line) ? [index] : []));
  const stacks = starts.map((start, index) => {
    const dump = lines.slice(start, starts[index + 1]);
    return dump[0]?.startsWith('task:') ? parseFrames(dump) : interruptedFrames(dump);
  });
  const frames = stacks.find((stack) => stack.some((frame) => frame.module)) ?? stacks[0] ?? [];
  return { kind: 'stall', what, frames };
}

function readOops(what: string, lines: string[]): Reading {
  const hint = find(lines, /^KASAN: (?:maybe |probably )?([\w-]+) in range /)?.[1];
  const start = lines.findIndex((line) => /\[#\d+\]/.test(line));
  const frames = faultingFrames(lines.slice(Math.max(start, 0)));
  // One kernel unmaps the code of an unloaded module, and another fills it with traps.
  if (frames[0]?.exact && !frames[0].symbol) return { kind: 'oops', what: 'oops: instruction fetch', frames };
  return { kind: 'oops', what: `oops: ${hint === 'null-ptr-deref' ? 'NULL pointer dereference' : what}`, frames };
}

function readPanic([, message = '']: string[]): Reading | undefined {
  // This is how kernrig gets the stacks of a machine that hangs; the finding is the hang.
  if (message === 'NMI: Not continuing') return undefined;
  const what = `panic: ${steady(message.replace(/ exitcode=.*| in: .*/, ''))}`;
  return { kind: 'panic', what, ...(message.startsWith('Attempted to kill init') && { frames: [] }) };
}

/** KASAN's notice of an access that is about to fault. The oops that follows takes it in. */
export const doomedAccess = /^BUG: KASAN: (?:null-ptr-deref|user-memory-access|wild-memory-access) /;

const oops = (start: RegExp, what: string): Pattern => ({
  start,
  end: endTrace,
  fatal: true,
  read: (_, lines) => readOops(what, lines),
});

const stall = (start: RegExp, what: string): Pattern => ({
  start,
  showsOthers: true,
  read: (_, lines) => readStall(what, lines),
});

const simple = (start: RegExp, kind: FindingKind, what: string): Pattern => ({
  start,
  read: ([, detail = '']) => ({ kind, what: what.replace('$1', () => steady(detail)) }),
});

/** A stack that no report announced. */
export const bareStack: Pattern = {
  start: /^CPU: \d+ (?:UID: \d+ )?PID: \d+ Comm: |^Call [Tt]race:$/,
  read: (_, lines) => (showsInjectedFault(lines) ? undefined : { kind: 'warning', what: 'stack dump' }),
};

/** Fault injection may announce a failure without a stack, so the next stack is its own only if the frames say so. */
function showsInjectedFault(lines: string[]): boolean {
  const caller = parseFrames(lines).find((frame) => !frame.symbol?.includes('dump_stack'));
  return caller ? /^(?:should_fail|fail_dump)/.test(caller.symbol ?? '') : /^FAULT_INJECTION: /.test(lines[0] ?? '');
}

/** Every report that the kernel prints; the first pattern that fits a line wins. */
export const patterns: readonly Pattern[] = [
  { start: cutHere, end: endTrace, read: (_, lines) => readWarning(lines) },
  {
    start: /^WARNING: CPU: \d+ PID: \d+ at (?:(.+?):(\d+) )?(\S+\+0x.*|0x.*)?/,
    end: endTrace,
    completes: cutHere,
    read: ([, file, line, address], lines) => readWarning(lines, place(file, line), address),
  },
  {
    // Since 6.19. The failed condition may stand in brackets before the file.
    start: /^WARNING: (?:\[.*\] ?)?(?:(.+?):(\d+) )?at (.*), CPU#\d+: /,
    end: endTrace,
    completes: cutHere,
    read: ([, file, line, address], lines) => readWarning(lines, place(file, line), address),
  },
  { start: allocationLeft, body: /^$(?!)/, read: readLeak },
  {
    start: /^(?:do_init_module: '(\S+)'->|(\S+): )init suspiciously returned /,
    body: /^do_init_module: loading module anyway/,
    read: ([, quoted, bare]) => ({
      kind: 'warning',
      what: `init of ${quoted ?? bare} returned a positive number`,
      where: false,
      frames: [{ symbol: 'init_module', offset: 0, module: quoted ?? bare, exact: true }],
    }),
  },

  { start: /^BUG: KASAN: (.+?)(?: in (.*))?$/, end: rule, read: readKasan },
  { start: /^BUG: KCSAN: (.+?) in (.*)/, end: rule, read: readRace },
  {
    start: /^BUG: ((?:KFENCE|KMSAN): .+?) in /,
    end: rule,
    read: ([, what = ''], lines) => ({ kind: 'bug', what, frames: parseFrames(lines) }),
  },
  {
    start: /^UBSAN: (.+?) in (.+):(\d+):\d+$/,
    end: /^---\[ end trace |^={60,}$/,
    completes: cutHere,
    read: ([, type, file, line]) => ({ kind: 'ubsan', what: `UBSAN: ${type}`, location: place(file, line) }),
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
  simple(
    /^WARNING: (possible (?:circular locking dependency|recursive locking|irq lock inversion)) /,
    'lockdep',
    'lockdep: $1',
  ),
  simple(/^WARNING: (\S+-safe -> \S+-unsafe lock order) detected/, 'lockdep', 'lockdep: $1'),
  simple(
    /^WARNING: (inconsistent lock state|suspicious RCU usage|held lock freed|chain_key collision)/,
    'lockdep',
    'lockdep: $1',
  ),
  simple(/^WARNING: (bad unlock balance|bad contention|Nested lock was not taken)/, 'lockdep', 'lockdep: $1'),
  simple(/^\[ BUG: (Invalid wait context) \]/, 'lockdep', 'lockdep: $1'),
  simple(/^INFO: (trying to register non-static key)/, 'lockdep', 'lockdep: $1'),
  simple(/^BUG: (MAX_\w+ too low|looking up invalid subclass)/, 'lockdep', 'lockdep: $1'),
  simple(/^BUG: ((?:spinlock|rwlock) .+?) on CPU#/, 'lockdep', 'lockdep: $1'),
  { ...simple(/^BUG: key \S+ has not been registered!/, 'lockdep', 'lockdep: unregistered key'), body: /^$(?!)/ },

  simple(/^BUG: sleeping function called from invalid context/, 'atomic-sleep', 'sleep in atomic context'),
  simple(/^BUG: (scheduling while atomic|scheduling in a non-blocking section)/, 'atomic-sleep', '$1'),

  stall(/^(?:watchdog: )?BUG: soft lockup - /, 'soft lockup'),
  stall(/^(?:(?:NMI )?watchdog: )?(?:CPU\d+: )?Watchdog detected hard LOCKUP/, 'hard lockup'),
  stall(/^(?:rcu: )?INFO: rcu_\w+ (?:self-)?detected (?:expedited )?stall/, 'RCU stall'),
  stall(/^BUG: workqueue lockup - /, 'workqueue lockup'),
  {
    ...simple(/^INFO: task .*:\d+ blocked (?:in I\/O wait )?for more than /, 'hang', 'task blocked'),
    showsOthers: true,
  },

  {
    start: /^.{1,16} invoked oom-killer: /,
    end: /: Killed process \d+ |^Out of memory and no killable/,
    read: () => ({ kind: 'oom', what: 'out of memory', where: false }),
  },
  {
    start: /^(?:Memory cgroup out|Out) of memory(?: \(\w+\))?: Killed process \d+ /,
    end: /Killed process/,
    completes: / invoked oom-killer: /,
    read: () => ({ kind: 'oom', what: 'out of memory', where: false }),
  },
  simple(/^.{1,16}: (page allocation failure|vmalloc error): /, 'warning', '$1'),

  {
    start: /^[Kk]ernel BUG at (?:(.+):(\d+)!)?/,
    end: endTrace,
    fatal: true,
    completes: cutHere,
    read: ([, file, line]) => ({ kind: 'bug', what: 'kernel BUG', location: place(file, line) }),
  },
  oops(/^(?:BUG: |Unable to handle )kernel NULL pointer dereference/, 'NULL pointer dereference'),
  oops(/^BUG: unable to handle page fault |^Unable to handle kernel .* at virtual address /, 'page fault'),
  oops(/^BUG: (?:\S+ )?stack guard page was hit|^(?:traps: )?PANIC: double fault/, 'stack overflow'),
  {
    start: /^(?:Oops: |Internal error: )?([A-Za-z][^:,]*)(?:, [^:]*|: [\w -]+)?: [0-9a-f]{4,16} \[#\d+\]/,
    end: endTrace,
    fatal: true,
    read: ([, what = ''], lines) => readOops(steady(what), lines),
  },
  {
    start: panicStart,
    end: /^---\[ end Kernel panic|^Rebooting in /,
    showsOthers: true,
    fatal: true,
    read: readPanic,
  },

  simple(/^BUG: (using \S+ in preemptible) /, 'bug', 'BUG: $1 code'),
  simple(/^BUG: (Bad page \w+|Bad rss-counter state|workqueue leaked)/, 'bug', 'BUG: $1'),
  simple(/^BUG \S+ \(.*?\): ([^:.]*)/, 'bug', 'slab corruption: $1'),
  simple(/^BUG: ([^:]*)/, 'bug', 'BUG: $1'),
  simple(/^irq \d+: (nobody cared)/, 'warning', 'interrupt for which $1'),
];
