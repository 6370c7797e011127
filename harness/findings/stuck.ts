import type { LogLine } from '../base/log-line.js';
import { culprit, inModule, parseFrames, sectionsOf } from './frames.js';
import type { RawFrame, Report } from './report.js';
import type { SymbolTable } from './source/binutils.js';

/** The stack of one task, asleep or on a CPU. */
interface TaskStack {
  tid: number;
  name: string;
  /** Set if the task was running. */
  cpu?: number;
  lines: string[];
  frames: RawFrame[];
}

const sleepingLock =
  /^_*(?:(?:rt_|ww_)?mutex_lock|rwsem_down|percpu_(?:rwsem_wait|down)|down(?:_common|_read|_write|_killable)?$)/;
const spinningLock = /^_*(?:\w*queued_(?:spin|read|write)_lock|(?:do_)?raw_(?:spin|read|write)_lock)/;
/** A CPU in one of these functions is only waiting for another CPU, or for work. */
const bystander = /^(?:smp_call_function|csd_lock_wait|multi_cpu_stop|do_idle|cpu_startup_entry)/;
/** These functions spin until a handler on another CPU has returned. */
const awaitsHandler = /^_*(?:timer_delete_sync|(?:try_to_)?del_timer_sync|hrtimer_cancel|tasklet_unlock_spin_wait)/;
/** Matches the functions that sleep for a set time, and the timer callbacks that other sleeps keep on their stack. */
export const timedSleep =
  /(?:\b|__pfx_)(?:msleep|usleep_range\w*|schedule_timeout_\w+|schedule_hrtimeout\w*|wait_for_completion\w*_timeout|process_timeout|hrtimer_wakeup)\+0x/;
const interruptFlag = 0x200;

const hasFrame = (frames: RawFrame[], functions: RegExp): boolean =>
  frames.some(({ symbol }) => functions.test(symbol ?? ''));
const inSystemCall = (frames: RawFrame[]): boolean => hasFrame(frames, /^(?:do_syscall_|el0_svc)/);

/** Splits each caller's lines into stacks that start at `heading`, whose groups are `name`, `tid` and perhaps `cpu`. */
function splitStacks(log: readonly LogLine[], heading: RegExp): TaskStack[] {
  const found: Omit<TaskStack, 'frames'>[] = [];
  const open = new Map<string | undefined, string[]>();
  for (const { caller, text } of log) {
    const { name, tid, cpu } = heading.exec(text)?.groups ?? {};
    if (name !== undefined) {
      const lines: string[] = [];
      found.push({ tid: Number(tid), name, lines, ...(cpu && { cpu: Number(cpu) }) });
      open.set(caller, lines);
    }
    open.get(caller)?.push(text);
    if (text.startsWith(' </TASK>')) open.delete(caller);
  }
  return found.map((dump) => ({ ...dump, frames: parseFrames(dump.lines) }));
}

export function hangReport(what: string, why: string, frames: RawFrame[], evidence: string[]): Report {
  const where = culprit(frames);
  const title = where ? `${what} in ${where}` : what;
  return { kind: 'hang', title, text: [`${what}: ${why}`, ...evidence].join('\n'), index: 0, frames, fatal: true };
}

const sleepingTasks = (log: readonly LogLine[]): TaskStack[] =>
  splitStacks(log, /^task:(?<name>.*?) +state:.* pid: *(?<tid>\d+)/);

/**
 * Returns the function before `process_timeout`. The kernel prints a pointer to a function as the end of the previous
 * function, so a sleep's timer appears on a stack under this name.
 */
export function nameBeforeSleepTimer({ functions }: SymbolTable): string | undefined {
  const start = functions.get('process_timeout')?.[0]?.value ?? 0n;
  const earlier = [...functions.values()].flat().filter(({ value, size }) => size > 0 && value < start);
  return earlier.sort((a, b) => Number(b.value - a.value))[0]?.name;
}

/** Whether SysRq-w shows a sleep that a timer will end, in one of the tasks `tids` or in any module's code. */
export function showsTimedSleep(log: readonly LogLine[], tids: number[], beforeTimer?: string): boolean {
  const isTimed = (line: string): boolean =>
    timedSleep.test(line) || (line.startsWith(` ? ${beforeTimer}+`) && /\+(\w+)\/\1$/.test(line));
  return sleepingTasks(log).some(
    ({ tid, frames, lines }) => (tids.includes(tid) || inModule(frames)) && lines.some(isTimed),
  );
}

/**
 * Explains from SysRq-w's output why tasks never wake up. `tids` are the tasks that the test waits for, if known.
 * Another task that sleeps in a module or on a lock is often the cause, if `earlier` shows it at the same place.
 */
export function blockedReport(log: readonly LogLine[], tids?: number[], earlier = log): Report | undefined {
  const placeOf = ({ tid, frames }: TaskStack): string => `${tid} ${frames.map((it) => `${it.symbol}+${it.offset}`)}`;
  const places = new Set(sleepingTasks(earlier).map(placeOf));
  const all = sleepingTasks(log).filter((dump) => tids?.includes(dump.tid) || places.has(placeOf(dump)));
  const waitsForLock = ({ frames }: TaskStack): boolean => hasFrame(frames, sleepingLock);
  // If `tids` is unknown, a task in a system call is more likely to be the test's than a kernel thread is.
  const inCall = ({ frames }: TaskStack): number => Number(inSystemCall(frames));
  const own = all
    .filter(({ tid, frames }) => tids?.includes(tid) ?? inModule(frames))
    .sort((a, b) => inCall(b) - inCall(a));
  if (own.length === 0) return undefined;
  const others = all.filter((dump) => !own.includes(dump) && (inModule(dump.frames) || waitsForLock(dump)));
  const involved = [...own, ...others];
  // A task that sleeps in a module on something other than a lock may be holding the lock that the rest wait for.
  const sleeper = own.find(
    (dump) =>
      inModule(dump.frames) && !waitsForLock(dump) && !hasFrame(dump.frames, /flush_work|cancel_work|kthread_stop/),
  );
  const locked = sleeper ? undefined : involved.find(waitsForLock);
  const first = locked ?? sleeper ?? involved.find(({ frames }) => inModule(frames)) ?? (own[0] as TaskStack);
  const evidence = [first, ...involved.filter((dump) => dump !== first)].flatMap(({ lines }) => lines);
  return locked
    ? hangReport('deadlock', `${first.name} waits for a lock that is not released`, first.frames, evidence)
    : hangReport('blocked task', `${first.name} sleeps in the kernel and cannot be killed`, first.frames, evidence);
}

/** Returns the code that a CPU was running, without an unrelated interrupt. Undefined if it was in user space. */
function runningCode({ lines }: TaskStack): { frames: RawFrame[]; interruptsOff: boolean } | undefined {
  const contexts = sectionsOf(lines, /^RIP: /)
    .filter(([counter]) => counter?.startsWith('RIP: 0010:'))
    .map((context) => ({
      frames: parseFrames(context),
      interruptsOff: (Number.parseInt(/EFLAGS: (\w+)/.exec(context.join())?.[1] ?? '200', 16) & interruptFlag) === 0,
    }));
  return (
    contexts.find(({ frames }) => inModule(frames)) ?? contexts.findLast(({ frames }) => !hasFrame(frames, bystander))
  );
}

const cpuDumps = (log: readonly LogLine[]): TaskStack[] =>
  splitStacks(log, /^CPU: (?<cpu>\d+) (?:UID: \d+ )?PID: (?<tid>\d+) Comm: (?<name>\S+)/);

/** Whether a CPU has printed its stack to the end. */
export function showsCpu(log: readonly LogLine[], cpu: number): boolean {
  return cpuDumps(log).some((dump) => dump.cpu === cpu && dump.lines.at(-1)?.startsWith(' </TASK>'));
}

/** Returns the CPUs that were in the kernel, from the stacks that an NMI made them print. */
export function runningCpus(log: readonly LogLine[]): RunningCpu[] {
  return cpuDumps(log).flatMap((dump) => {
    const code = runningCode(dump);
    return code ? [{ ...dump, ...code }] : [];
  });
}

/** Reads a preempted task's stack from /proc as if the task were running. Returns nothing unless it is in a module. */
export function preemptedInModule(tid: number, name: string, lines: string[]): RunningCpu[] {
  const all = parseFrames(lines);
  // The frame after an interrupt's vector is the interrupted instruction, not a return address.
  const vector = all.findLastIndex(({ symbol }) => /^(?:asm_(?:sysvec_|common_int)|el1h_64_irq$)/.test(symbol ?? ''));
  const frames = all
    .slice(vector + 1)
    .map((frame, at) => (vector >= 0 && at === 0 ? { ...frame, exact: true } : frame));
  return inModule(frames) ? [{ tid, name, lines, frames, interruptsOff: false }] : [];
}

/** A CPU that is in the kernel. It has no `tid` if it was sampled from outside the machine. */
export interface RunningCpu extends Omit<TaskStack, 'tid'> {
  tid?: number;
  interruptsOff: boolean;
}

/** A CPU that stayed in the kernel over several samples. A `dead` CPU served no interrupt in that time. */
export interface BusyCpu {
  cpu: number;
  dead: boolean;
}

/** Observations of a hang over time. A stack shows only one moment. */
interface HangFacts {
  /** The test's tasks that are stuck, if any are known. */
  own: number[];
  /** The tasks that have been switched out since the timeout, which proves that their CPU is alive. */
  preempted: number[];
  busy: BusyCpu[];
}

/**
 * Explains why a CPU never leaves the kernel. The test's own task is blamed, unless it only waits for another CPU. Any
 * other task counts only if its CPU stays busy in a module's code, or keeps interrupts off.
 */
export function spinningReport(running: RunningCpu[], { own, preempted, busy }: HangFacts): Report | undefined {
  const cpus = running.flatMap((cpu) => {
    const { tid, frames } = cpu;
    if (tid === undefined && !inModule(frames) && hasFrame(frames, bystander)) return [];
    const watched = busy.find((it) => it.cpu === cpu.cpu);
    const dead = cpu.interruptsOff && watched?.dead === true && !preempted.some((other) => other === tid);
    // If the agent has named no task, a system call that has entered a module is assumed to be the test's.
    const isOwn = own.length > 0 ? own.some((other) => other === tid) : inModule(frames) && inSystemCall(frames);
    // Outside a module, a process exit or a kmemleak scan is slow rather than stuck.
    const slow = !inModule(frames) && hasFrame(frames, /^(?:do_exit|kmemleak_write)/);
    const perhapsOwn = tid === undefined && own.length > 0;
    const suspect = dead || (isOwn || perhapsOwn ? !slow : watched !== undefined && inModule(frames));
    if (!suspect) return [];
    const waitsForLock = hasFrame(frames, spinningLock);
    const waitsForCpu = hasFrame(frames, bystander) || hasFrame(frames, awaitsHandler);
    const signs = [isOwn && !waitsForLock && !waitsForCpu, !waitsForCpu, inModule(frames), !waitsForLock, isOwn, dead];
    return [{ ...cpu, dead, waitsForLock, rank: signs.reduce((rank, sign) => rank * 2 + Number(sign), 0) }];
  });
  const [first] = cpus.sort((a, b) => b.rank - a.rank);
  if (!first) return undefined;
  const evidence = cpus.flatMap(({ lines }) => lines);
  const { name, frames } = first;
  const off = first.dead ? ' with interrupts off' : '';
  if (first.waitsForLock)
    return hangReport('deadlock', `${name} waits${off} for a spinlock that is not released`, frames, evidence);
  return hangReport(first.dead ? 'dead CPU' : 'endless loop', `${name} spins in the kernel${off}`, frames, evidence);
}
