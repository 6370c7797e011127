import type { LogLine, RawFrame, Report } from './finding.js';
import { culprit, parseFrames } from './frames.js';

/** The stack of one task, asleep or on a CPU. */
interface Dump {
  tid: number;
  name: string;
  lines: string[];
  frames: RawFrame[];
}

const sleepingLock =
  /^_*(?:(?:rt_|ww_)?mutex_lock|rwsem_down|percpu_(?:rwsem_wait|down)|down(?:_common|_read|_write|_killable)?$)/;
const spinningLock = /^_*(?:\w*queued_(?:spin|read|write)_lock|(?:do_)?raw_(?:spin|read|write)_lock)/;
/** A CPU in one of these waits for another CPU, or for work. */
const bystander = /^(?:smp_call_function|csd_lock_wait|multi_cpu_stop|do_idle|cpu_startup_entry)/;
const interruptFlag = 0x200;

const passes = (frames: RawFrame[], functions: RegExp): boolean =>
  frames.some(({ symbol }) => functions.test(symbol ?? ''));
const inModule = (frames: RawFrame[]): boolean => frames.some(({ module }) => module !== undefined);

/** Cuts each caller's lines into the stacks that `heading` starts, with groups `name` and `tid`. */
function dumps(log: readonly LogLine[], heading: RegExp): Dump[] {
  const found: Omit<Dump, 'frames'>[] = [];
  const open = new Map<string | undefined, string[]>();
  for (const { caller, text } of log) {
    const { name, tid } = heading.exec(text)?.groups ?? {};
    if (name !== undefined) {
      const lines: string[] = [];
      found.push({ tid: Number(tid), name, lines });
      open.set(caller, lines);
    }
    open.get(caller)?.push(text);
    if (text.startsWith(' </TASK>')) open.delete(caller);
  }
  return found.map((dump) => ({ ...dump, frames: parseFrames(dump.lines) }));
}

/** A hang, from what it is, a sentence about it, and the stacks that show it. */
export function hangReport(what: string, why: string, frames: RawFrame[], evidence: string[]): Report {
  const where = culprit(frames);
  const title = where ? `${what} in ${where}` : what;
  return { kind: 'hang', title, text: [`${what}: ${why}`, ...evidence].join('\n'), index: 0, frames, fatal: true };
}

/**
 * Explains why tasks sleep for good, from what SysRq-w logged. `tids` are the tasks that the test waits for, if known.
 * The other tasks that sleep in a module or on a lock are shown too, since one of them is often the cause.
 */
export function blockedReport(log: readonly LogLine[], tids?: number[]): Report | undefined {
  const all = dumps(log, /^task:(?<name>.*?) +state:.* pid: *(?<tid>\d+)/);
  const waitsForLock = ({ frames }: Dump): boolean => passes(frames, sleepingLock);
  // Where the tasks are not known, one in a system call is more likely the test's than a kernel thread is.
  const inCall = ({ frames }: Dump): number => Number(passes(frames, /^(?:do_syscall_|el0_svc)/));
  const own = all
    .filter(({ tid, frames }) => tids?.includes(tid) ?? inModule(frames))
    .sort((a, b) => inCall(b) - inCall(a));
  if (own.length === 0) return undefined;
  const others = all.filter((dump) => !own.includes(dump) && (inModule(dump.frames) || waitsForLock(dump)));
  const involved = [...own, ...others];
  // A task that sleeps in a module on something other than a lock may be holding the lock that the rest wait for.
  const sleeper = own.find(
    (dump) =>
      inModule(dump.frames) && !waitsForLock(dump) && !passes(dump.frames, /flush_work|cancel_work|kthread_stop/),
  );
  const locked = sleeper ? undefined : involved.find(waitsForLock);
  const first = locked ?? sleeper ?? involved.find(({ frames }) => inModule(frames)) ?? (own[0] as Dump);
  const evidence = [first, ...involved.filter((dump) => dump !== first)].flatMap(({ lines }) => lines);
  return locked
    ? hangReport('deadlock', `${first.name} waits for a lock that is not released`, first.frames, evidence)
    : hangReport('blocked task', `${first.name} sleeps in the kernel and cannot be killed`, first.frames, evidence);
}

/** What a CPU was doing, less an interrupt that it happened to serve. Nothing if it was in user space. */
function runningCode({ lines }: Dump): { frames: RawFrame[]; interruptsOff: boolean } | undefined {
  const starts = lines.flatMap((line, index) => (line.startsWith('RIP: ') ? [index] : []));
  const contexts = starts
    .map((start, index) => lines.slice(start, starts[index + 1]))
    .filter(([counter]) => counter?.startsWith('RIP: 0010:'))
    .map((context) => ({
      frames: parseFrames(context),
      interruptsOff: (Number.parseInt(/EFLAGS: (\w+)/.exec(context.join())?.[1] ?? '200', 16) & interruptFlag) === 0,
    }));
  return (
    contexts.find(({ frames }) => inModule(frames)) ?? contexts.findLast(({ frames }) => !passes(frames, bystander))
  );
}

/** The CPUs that were in the kernel, from the stacks that an NMI made them print. */
export function runningCpus(log: readonly LogLine[]): RunningCpu[] {
  return dumps(log, /^CPU: \d+ (?:UID: \d+ )?PID: (?<tid>\d+) Comm: (?<name>\S+)/).flatMap((dump) => {
    const code = runningCode(dump);
    return code ? [{ ...dump, ...code }] : [];
  });
}

/** A task that waits for its CPU, as it will run on, from its stack in /proc. Nothing unless it is in a module. */
export function preemptedInModule(tid: number, name: string, lines: string[]): RunningCpu[] {
  const all = parseFrames(lines);
  // What follows an interrupt's vector is the instruction that it stopped at, and no return address.
  const vector = all.findLastIndex(({ symbol }) => /^(?:asm_(?:sysvec_|common_int)|el1h_64_irq$)/.test(symbol ?? ''));
  const frames = all
    .slice(vector + 1)
    .map((frame, at) => (vector >= 0 && at === 0 ? { ...frame, exact: true } : frame));
  return inModule(frames) ? [{ tid, name, lines, frames, interruptsOff: false }] : [];
}

/** Whether some CPUs show one of the stuck tasks, or any code of a module. */
export function showStuck(cpus: RunningCpu[], tids: number[]): boolean {
  return cpus.some(({ tid, frames }) => inModule(frames) || tids.some((other) => other === tid));
}

/** A CPU that is in the kernel. One that was seen from outside the machine has no `tid`. */
export interface RunningCpu extends Omit<Dump, 'tid'> {
  tid?: number;
  interruptsOff: boolean;
}

/**
 * Explains why a CPU never leaves the kernel. `tids` are the tasks known to be stuck, if any are; `preempted` have
 * left their CPU since the timeout, so it is alive.
 */
export function spinningReport(running: RunningCpu[], tids: number[], preempted: number[]): Report | undefined {
  const cpus = running.flatMap((cpu) => {
    const { tid, name, frames } = cpu;
    if (tid === undefined && !inModule(frames) && passes(frames, bystander)) return [];
    const stuck = tid === undefined ? tids.length > 0 : tids.includes(tid);
    const dead = cpu.interruptsOff && !preempted.some((other) => other === tid);
    // Outside a module, an exit or a leak scan is just slow, and a task that nobody suspects may be at its usual work.
    const suspect = stuck
      ? !passes(frames, /^(?:do_exit|kmemleak_write)/)
      : dead && (tid === undefined || tid > 1) && !name.startsWith('ksoftirqd');
    if (!inModule(frames) && !suspect) return [];
    const waits = passes(frames, spinningLock);
    const signs = [!passes(frames, bystander), inModule(frames), !waits, stuck, dead];
    return [{ ...cpu, dead, waits, rank: signs.reduce((rank, sign) => rank * 2 + Number(sign), 0) }];
  });
  const [first] = cpus.sort((a, b) => b.rank - a.rank);
  if (!first) return undefined;
  const evidence = cpus.flatMap(({ lines }) => lines);
  const { name, frames } = first;
  const off = first.dead ? ' with interrupts off' : '';
  if (first.waits)
    return hangReport('deadlock', `${name} waits${off} for a spinlock that is not released`, frames, evidence);
  return hangReport(first.dead ? 'dead CPU' : 'endless loop', `${name} spins in the kernel${off}`, frames, evidence);
}
