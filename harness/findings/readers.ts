import type { Complaint } from './complaints.js';
import { rustPanic } from './explanations.js';
import {
  culprit,
  faultingFrames,
  inModule,
  interruptedFrames,
  linesBefore,
  namedFunctions,
  parseAddress,
  parseFrames,
  plainName,
  sectionsOf,
  unloadedCode,
} from './frames.js';
import type { RawFrame, Report } from './report.js';

/** What a pattern makes of a report's lines. By default `frames` is the stack of the context that printed them. */
export interface Reading
  extends Pick<Report, 'kind' | 'location' | 'calls' | 'freedBy'>,
    Partial<Pick<Report, 'frames'>> {
  /** The title, without " in FUNCTION". */
  what: string;
  /** The function for the title, or `false` for none. By default it is taken from the stack. */
  where?: string | false;
}

/** Replaces the parts of a message that change from run to run. */
export function normaliseMessage(message: string): string {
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

export function locationOf(file: string | undefined, line: string | undefined): Report['location'] {
  return file && line ? { file, line: Number(line) } : undefined;
}

/** The line that allocation profiling prints for memory which a module still holds at unload. */
export const allocationLeft = /^(.+):(\d+) module (\S+) func:(\S+) has \d+ allocated at module unload/;

export function readLeak([, file = '', line, module, name]: string[]): Reading {
  return { kind: 'leak', what: 'memory leak', where: name, frames: [], location: { file, line: Number(line), module } };
}

/** The module is on no stack by the time of this report, so the finding is placed on its init function. */
export function readPositiveInit([, module]: string[]): Reading {
  const frames = [{ symbol: 'init_module', offset: 0, module, exact: true }];
  return { kind: 'warning', what: `init of ${module} returned a positive number`, where: false, frames };
}

export function readComplaint({ what, calls }: Complaint, [, detail = '']: string[], lines: string[]): Reading {
  return { kind: 'warning', what: what.replace('$1', detail), frames: namedFunctions(lines[0] ?? ''), calls };
}

/** A check that runs after a callback has returned has no frame of that callback, but its message names it. */
function withNamedCallback(frames: RawFrame[], lines: string[]): RawFrame[] {
  if (inModule(frames)) return frames;
  const message = lines.filter((line) =>
    /preempt leak: |bad count |imbalance|workfn=|last function: |^CFI failure/.test(line),
  );
  return [...frames, ...message.flatMap(namedFunctions)];
}

/** Reads the report of a work item that returned with a lock held, or in atomic context. */
export function readLeakyWork(_: string[], lines: string[]): Reading {
  return { kind: 'bug', what: 'BUG: workqueue leaked', frames: withNamedCallback(faultingFrames(lines), lines) };
}

function hardeningCheck(lines: string[]): string | undefined {
  const copy = find(lines, /^usercopy: Kernel memory (\w+) attempt detected ((?:from|to) .+?)(?: '| \(offset )/);
  if (copy) return `usercopy: kernel memory ${copy[1]} ${copy[2]}`;
  const overflow = find(lines, /^(\w+): detected buffer overflow|^detected buffer overflow in (\w+)/);
  if (overflow) return `fortify: buffer overflow by ${overflow[1] ?? overflow[2]}`;
  return find(lines, /^CFI failure(?= at )/)?.[0];
}

/** Returns the CONFIG_DEBUG_VM macro that failed, without its condition, which can be pages long. */
const failedMacro = (lines: string[]): string | undefined => find(lines, /^page dumped because: (VM_\w+)\(/)?.[1];

/** Rust panics and several checks also end in BUG(). The line before it then makes a better title. */
export function readBug([, file, line]: string[], lines: string[]): Reading {
  const panic = find(lines, rustPanic);
  // Rust's mangled names have a hash that changes from build to build, so the title names the file.
  if (panic) {
    const [, path, row] = panic;
    return { kind: 'bug', what: 'Rust panic', where: path?.replace(/.*\//, ''), location: locationOf(path, row) };
  }
  const what = hardeningCheck(lines) ?? failedMacro(lines) ?? 'kernel BUG';
  return { kind: 'bug', what, location: locationOf(file, line) };
}

/** Returns the callback of a timer or work item that outlived its module. The stack has no frame of that module. */
function callbackGone(lines: string[]): RawFrame[] | undefined {
  const callback = parseAddress(find(lines, /^ODEBUG: .* hint: (\S+)/)?.[1] ?? '');
  if (callback?.address === undefined || inModule(faultingFrames(lines))) return undefined;
  return [{ ...callback, exact: true }];
}

/** Several detectors report through WARN, and the message tells which one it is. */
export function readWarning(lines: string[], location?: Report['location'], address = ''): Reading {
  const leak = find(lines, allocationLeft);
  if (leak) return readLeak(leak);
  const [, action, state, type] = find(lines, /^ODEBUG: (\w+) (.+?) \(active state \d+\) object.* type: (\w+)/) ?? [];
  if (type)
    return { kind: 'debug-objects', what: `ODEBUG: ${action} of ${state} ${type}`, frames: callbackGone(lines) };
  if (find(lines, /^ODEBUG: object /)) return { kind: 'debug-objects', what: 'ODEBUG: wrong stack annotation' };
  const check = find(lines, /^DEBUG_(?:LOCKS|RWSEMS)_WARN_ON\(.*?\)(?=$|: )/);
  if (check) return { kind: 'lockdep', what: `lockdep: ${check[0]}` };
  if (find(lines, /^Voluntary context switch within RCU/)) {
    return { kind: 'atomic-sleep', what: 'sleep in an RCU read-side section' };
  }
  const stopped = hardeningCheck(lines);
  if (stopped) return { kind: 'bug', what: stopped };
  const spanning = find(lines, /^(\w+): detected field-spanning write /);
  if (spanning) return { kind: 'warning', what: `fortify: field-spanning write by ${spanning[1]}`, location };
  const macro = failedMacro(lines);
  if (macro) return { kind: 'warning', what: macro, location };
  const known = find(lines, /^refcount_t: [^.]+|^list_(?:add|del) (?:corruption|double add)/);
  if (known) return { kind: 'warning', what: `WARNING: ${known[0]}`, location };
  const own = parseAddress(address);
  const traced = faultingFrames(lines);
  const frames = traced.length === 0 && own ? [{ ...own, exact: true }] : traced;
  const name = own?.symbol && plainName(own.symbol);
  const caller = culprit(frames);
  const where = name && caller && name !== caller ? `${name}, called from ${caller}` : (name ?? caller);
  return { kind: 'warning', what: 'WARNING', where, frames: withNamedCallback(frames, lines), location };
}

/** The stack of the access comes first, and those of the allocation and the free after it. */
export function readKasan([, type = '', address = '']: string[], lines: string[]): Reading {
  const access = find(lines, /^(Read|Write) (?:of size \d+ )?at addr /)?.[1]?.toLowerCase();
  const traced = faultingFrames(linesBefore(lines, /^(?:Allocated|Freed) by |^The buggy address /));
  const own = parseAddress(address);
  const frames = traced.length === 0 && own ? [own] : traced;
  const [freeing = []] = type.includes('use-after-free') ? sectionsOf(lines, /^Freed by /) : [];
  const freedBy = parseFrames(linesBefore(freeing, /^$|^The buggy address |work creation:$/));
  return { kind: 'kasan', what: `KASAN: ${type}${access ? ` ${access}` : ''}`, frames, freedBy };
}

/** The stack that the slab allocator recorded for an object's last allocation or free. */
function recordedStack(lines: string[], event: 'Allocated' | 'Freed'): RawFrame[] {
  const [heading = '', ...rest] = lines.slice(linesBefore(lines, new RegExp(`^${event} in `)).length);
  const stack = linesBefore(rest, /^\S/);
  // The heading names the allocator's caller, which the stack may have skipped.
  const caller = heading.replace(/^\w+ in| age=.*/g, '');
  return parseFrames(stack.includes(caller) ? stack : [caller, ...stack]);
}

/**
 * Damage to an object is noticed later, by whoever next allocates, frees or validates it. So an overflow is placed on the
 * object's allocation, and a write after free on its free.
 */
export function readSlabBug([, reason = '']: string[], lines: string[]): Reading {
  const damage = find(lines, /^\[(.* overwritten)\] /)?.[1] ?? normaliseMessage(reason);
  const recorded = damage.endsWith(' overwritten')
    ? recordedStack(lines, damage.startsWith('Poison') ? 'Freed' : 'Allocated')
    : [];
  const frames = recorded.length > 0 ? recorded : faultingFrames(lines);
  const isUnloaded = !inModule(frames) && frames.some(({ symbol }) => symbol === undefined);
  return { kind: 'bug', what: `slab corruption: ${damage}`, frames, ...(isUnloaded && { where: unloadedCode }) };
}

/** The stack is that of the page's next allocation, and says nothing about the write. */
export const readPagePoison = (): Reading => ({ kind: 'bug', what: 'write to a freed page', frames: [] });

/** KFENCE prints the registers after its stacks. Only they show that the first frame is the access, and no return address. */
export function readKfence([, what = '']: string[], lines: string[]): Reading {
  const frames = parseFrames(lines);
  const counter = frames.find(({ exact }) => exact);
  const isAccess = counter && counter.symbol === frames[0]?.symbol && counter.offset === frames[0]?.offset;
  return { kind: 'bug', what, frames: isAccess ? frames.with(0, counter) : frames };
}

/** Either side of a race may detect it, so the sides are ranked in a way that does not depend on their order. */
export function readRace([, type, functions = '']: string[], lines: string[]): Reading {
  const sides = sectionsOf(lines, / to 0x[0-9a-f]+ of \d+ bytes by /).map((side) => {
    const frames = parseFrames(side);
    const writes = /write/.test(side[0] ?? '');
    const rank = `${inModule(frames) ? 0 : 1}${writes ? 0 : 1}${frames[0]?.symbol}+${frames[0]?.offset}`;
    return { frames, rank };
  });
  sides.sort((a, b) => (a.rank < b.rank ? -1 : 1));
  const names = functions.split(' / ').map((name) => plainName(name.replace(/[+ ].*/, '')));
  return { kind: 'kcsan', what: `KCSAN: ${type}`, where: names.sort().join(' / '), frames: sides[0]?.frames ?? [] };
}

/** Places a lock that was never released on the line that took it. */
export function readHeldLock(what: string, lines: string[]): Reading {
  const frames = lines.flatMap((line) => parseAddress(/^ +#\d+: .*, at: (.*)/.exec(line)?.[1] ?? '') ?? []);
  return { kind: 'lockdep', what: `lockdep: ${what}`, frames: frames.reverse() };
}

/** A stall prints several stacks, some of them unrelated. The first with a module's frame is preferred. */
export function readStall(what: string, lines: string[]): Reading {
  const starts = lines.flatMap((line, index) => (/^CPU: \d+ |^task:/.test(line) ? [index] : []));
  const stacks = starts.map((start, index) => {
    const dump = lines.slice(start, starts[index + 1]);
    // Without an NMI, a task that runs on another CPU is shown with the stack that it had when it last slept.
    if (lines[start - 1]?.startsWith('Task dump for CPU ')) return [];
    return dump[0]?.startsWith('task:') ? parseFrames(dump) : interruptedFrames(dump);
  });
  const frames = stacks.find(inModule) ?? stacks[0] ?? [];
  return { kind: 'stall', what, frames };
}

/** Whether the fault is SMAP or PAN blocking the kernel's access to a mapped user page. */
function touchesUserMemory(lines: string[]): boolean {
  return /page fault for address: 00.*\n#PF: supervisor (?:read|write) .*\n#PF: .* permissions violation|access to user memory outside uaccess/.test(
    lines.join('\n'),
  );
}

/** The stack of an oops starts after the line with the oops counter, which follows any KASAN report. */
export function readOops(what: string, lines: string[]): Reading {
  const hint = find(lines, /^KASAN: (?:maybe |probably )?([\w-]+) in range /)?.[1];
  const start = lines.findIndex((line) => /\[#\d+\]/.test(line));
  const frames = faultingFrames(lines.slice(Math.max(start, 0)));
  const stopped = hardeningCheck(lines);
  if (stopped) return { kind: 'oops', what: `oops: ${stopped}`, frames: withNamedCallback(frames, lines) };
  if (touchesUserMemory(lines)) return { kind: 'oops', what: 'oops: direct access to user memory', frames };
  // Some kernels unmap the code of an unloaded module and others fill it with traps. Both get the same title.
  if (frames[0]?.exact && !frames[0].symbol) return { kind: 'oops', what: 'oops: instruction fetch', frames };
  return { kind: 'oops', what: `oops: ${hint === 'null-ptr-deref' ? 'NULL pointer dereference' : what}`, frames };
}

/** Reads a panic that no other report caused. */
export function readPanic([, message = '']: string[]): Reading | undefined {
  // kernrig causes this panic to get the stacks of a hung machine. The hang is reported instead.
  if (message === 'NMI: Not continuing') return undefined;
  const what = `panic: ${normaliseMessage(message.replace(/ exitcode=.*| in: .*/, ''))}`;
  return { kind: 'panic', what, ...(message.startsWith('Attempted to kill init') && { frames: [] }) };
}

/** Whether a stack belongs to an injected fault. The notice of a fault may come without a stack, so frames decide. */
export function showsInjectedFault(lines: string[]): boolean {
  const caller = parseFrames(lines).find((frame) => !frame.symbol?.includes('dump_stack'));
  return caller ? /^(?:should_fail|fail_dump)/.test(caller.symbol ?? '') : /^FAULT_INJECTION: /.test(lines[0] ?? '');
}
