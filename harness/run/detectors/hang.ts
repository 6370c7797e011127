import { setTimeout as sleep } from 'node:timers/promises';
import { workers } from '../../agent/protocol.js';
import type { GuestTask } from '../../agent/tasks.js';
import type { LogLine } from '../../base/log-line.js';
import { parseConsole } from '../../base/log-line.js';
import { culprit, parseFrames } from '../../findings/frames.js';
import { startsFatalReport } from '../../findings/parse.js';
import type { Report, Symbols } from '../../findings/report.js';
import { readSymbolTable } from '../../findings/source/binutils.js';
import { symbolise } from '../../findings/source/symbolise.js';
import { unlessToolFails } from '../../findings/source/unplaced.js';
import {
  type BusyCpu,
  blockedReport,
  hangReport,
  nameBeforeSleepTimer,
  preemptedInModule,
  type RunningCpu,
  runningCpus,
  showsCpu,
  showsTimedSleep,
  spinningReport,
  timedSleep,
} from '../../findings/stuck.js';
import { timedOut, within } from '../../host/deadline.js';
import { hostSlowdown, maxSlowdown } from '../../host/load.js';
import type { Session } from '../engine/session.js';
import { sampledCpus, watchCpus } from './sampled-cpus.js';

export interface Diagnosis {
  kind: 'timeout' | 'wait' | 'hang';
  /** The text that follows "timed out after 3 s: ". */
  why: string;
  /** Whether the test's processes can still be ended, so that a teardown is worth trying. */
  recoverable: boolean;
}

/** A task that outlives SIGKILL by this long is stuck. */
const killMs = 1000;
/** The same limit for a task whose sleep a timer will end. */
const timedSleepMs = 20_000;
/** The pause between two listings of the tasks. */
const pauseMs = 100;
/** Counted from the timeout: when kernrig stops waiting for the agent, and for the stacks that an NMI prints. */
const agentMs = 2800;
const totalMs = 4300;
/** A guest that lists a step's tasks within this time can answer the other requests within the limits above. */
const fastReplyMs = 300;
const slowPanicMs = 60_000;
const mostLooks = 10;

/**
 * The time that is left for one diagnosis. A starved guest looks like a dead one, so the limits stretch if the host has
 * more than two runnable tasks for each core, or if the guest has answered slowly.
 */
class Budget {
  #start = performance.now();
  #stretch = hostSlowdown();

  constructor(private readonly session: Session) {}

  until(ms: number): number {
    return Math.max(this.#start + ms * this.#stretch - performance.now(), 1);
  }

  /** Restarts the limits after a wait that was not part of the diagnosis. */
  restart(): void {
    this.#start = performance.now();
  }

  /** Stretches the limits by how long the first request took. */
  calibrate(): void {
    this.#stretch = Math.min(Math.max((performance.now() - this.#start) / fastReplyMs, this.#stretch), maxSlowdown);
  }

  /** Waits for the agent's reply. Returns `late` if the time runs out or the machine stops first. */
  ask<T>(question: Promise<T>, ms = agentMs): Promise<T | typeof timedOut> {
    const stopped = this.session.machine.stopped.then((): typeof timedOut => timedOut);
    return within(Math.min(ms * this.#stretch, this.until(agentMs)), Promise.race([question, stopped]));
  }
}

const stackOf = (task: GuestTask): string[] => task.stack.trimEnd().split('\n');
/** Of the agent's own threads, only the one that loads and unloads can be stuck. */
const survivors = (tasks: GuestTask[]): GuestTask[] =>
  tasks.filter((task) => !task.kernelThread && task.state !== 'Z' && (!task.agent || task.serving));
const isRunning = ({ state }: GuestTask): boolean => state === 'R';
const ids = (tasks: GuestTask[]): number[] => tasks.map(({ tid }) => tid);

/** The tasks that were running the current steps. */
async function busyTasks({ agent, activities }: Session): Promise<GuestTask[]> {
  const busy = new Set([...activities].map(({ worker }) => worker));
  const lists = await Promise.all([...busy].map((worker) => agent.tasks(worker)));
  return lists.flatMap(({ tasks }) => tasks).filter(({ serving }) => serving);
}

/** Describes what a step was doing when it timed out but could still be killed. */
async function describeSlow(tasks: GuestTask[], symbols: Symbols): Promise<Pick<Diagnosis, 'kind' | 'why'>> {
  const inModule = tasks.find((task) => task.state !== 'R' && parseFrames(stackOf(task)).some(({ module }) => module));
  if (inModule) {
    const report = hangReport('', '', parseFrames(stackOf(inModule)), []);
    const { file, line, source } = await symbolise(report, { ...symbols, vmlinux: undefined });
    const place = file ? ` at ${file}:${line}${source ? `: ${source}` : ''}` : '';
    return { kind: 'wait', why: `it could be killed, and was waiting in ${culprit(report.frames)}${place}` };
  }
  // The newest task is the one that the shell and the agent wait for.
  const newest = tasks.filter(({ state }) => state !== 'Z').sort((a, b) => b.tid - a.tid);
  const task = newest.find(({ state }) => state === 'R') ?? newest[0];
  if (!task) return { kind: 'timeout', why: 'the kernel still answers, and no task is busy with the step' };
  if (task.state === 'R') return { kind: 'timeout', why: `it could be killed, and ${task.name} was still running` };
  const where = culprit(parseFrames(stackOf(task)));
  return { kind: 'timeout', why: `it could be killed, and ${task.name} was asleep${where ? ` in ${where}` : ''}` };
}

/**
 * Sends an NMI, which makes the kernel panic and print every CPU's stack even with interrupts off. Returns those lines.
 */
async function stopByNmi({ machine }: Session, busy: BusyCpu[], budget: Budget): Promise<LogLine[]> {
  const stopped = Promise.resolve(machine.can.interrupt?.()).then(() => machine.stopped);
  const printed = (): LogLine[] => {
    const lines = parseConsole(machine.console());
    const start = lines.findLastIndex(({ text }) =>
      /^(Kernel panic - not syncing: NMI|sysrq: Show backtrace)/.test(text),
    );
    return start < 0 ? [] : lines.slice(start);
  };
  await within(budget.until(totalMs), stopped);
  // Linux 6.12 prints nothing until it has given up on stopping a dead CPU, and on a busy host any kernel prints slowly.
  const lines = printed();
  if (lines.length === 0 || !busy.every(({ cpu }) => showsCpu(lines, cpu))) await within(slowPanicMs, stopped);
  return printed();
}

/** Presses a SysRq key, and returns what the kernel logs. */
async function sysrq({ agent }: Session, key: string, budget: Budget): Promise<LogLine[]> {
  const start = agent.log.lines.length;
  await budget.ask(agent.writeSetting('/proc/sysrq-trigger', key, workers.router).then(() => agent.sync()));
  return agent.log.lines.slice(start);
}

/** A runner's CPUs cannot be sampled from outside, so SysRq-l shows which of them are busy. */
async function busyBySysrq(session: Session, budget: Budget): Promise<BusyCpu[]> {
  const cpus = runningCpus(await sysrq(session, 'l', budget));
  return cpus.flatMap(({ cpu, interruptsOff }) => (cpu === undefined ? [] : [{ cpu, dead: interruptsOff }]));
}

/** The ids of the test's tasks that keep running in the kernel, and the stacks that were seen of them. */
interface Spinners {
  own: number[];
  preempted: number[];
  sighted: RunningCpu[];
}

/** Inspects every CPU without the agent's help. If that takes an NMI, the kernel does not survive it. */
async function explainCpus(
  session: Session,
  { own, preempted, sighted }: Spinners,
  symbols: Symbols,
  budget: Budget,
): Promise<{ report?: Report; lines: LogLine[] }> {
  const { machine } = session;
  const failures: string[] = [];
  const watched = await watchCpus(machine);
  const busy = machine.can.sampleCpus ? watched : await busyBySysrq(session, budget);
  const lines = machine.can.interrupt ? await stopByNmi(session, busy, budget) : [];
  const sampled = async (): Promise<RunningCpu[]> =>
    (await unlessToolFails(sampledCpus(watched, symbols), failures)) ?? [];
  const cpus = machine.can.interrupt ? runningCpus(lines) : await sampled();
  const missed = sighted.filter(({ tid }) => !cpus.some((cpu) => cpu.tid === tid));
  const facts = { own, preempted, busy };
  // The panic wakes the console's thread, which may preempt a spinning task before its stack is printed.
  const inModule = ({ frames }: RunningCpu): boolean => frames.some(({ module }) => module);
  const report =
    spinningReport([...cpus, ...missed], facts) ?? spinningReport((await sampled()).filter(inModule), facts);
  const [unplaced] = failures;
  if (report || !unplaced) return { report, lines };
  return { report: { ...hangReport('no answer', 'a CPU stays in the kernel', [], []), unplaced }, lines };
}

/**
 * Gets the stack of one of the `running` tasks. /proc shows a stack only while the task is off its CPU, and SysRq-l
 * only while it is on, so this tries both several times.
 */
async function findSpinnerStack(
  session: Session,
  before: GuestTask[],
  running: GuestTask[],
  budget: Budget,
): Promise<Spinners> {
  const own = ids(running);
  const spinners: Spinners = { own, preempted: [], sighted: [] };
  let tasks = running;
  for (let look = 0; look < mostLooks; look++) {
    // A task that never gets the CPU is not spinning; it waits behind one that is.
    const preempted = tasks.filter((task) =>
      [...before, ...running].some(({ tid, switches }) => tid === task.tid && switches < task.switches),
    );
    spinners.preempted = ids(preempted);
    spinners.sighted = preempted.flatMap((task) => preemptedInModule(task.tid, task.name, stackOf(task)));
    // Without an NMI, SysRq-l cannot reach a CPU that has interrupts off. QEMU's samples give the stacks instead.
    if (spinners.sighted.length > 0 || !session.machine.can.interrupt) break;
    spinners.sighted = runningCpus(await sysrq(session, 'l', budget)).filter(({ tid }) => own.some((it) => it === tid));
    if (spinners.sighted.length > 0) break;
    const again = await budget.ask(session.agent.tasks());
    if (again === timedOut) break;
    tasks = again.tasks.filter(({ tid }) => own.includes(tid));
  }
  return spinners;
}

/** /proc leaves the locks' own functions out of a stack, so only SysRq shows whether a task waits for a lock. */
async function explainSleepers(
  session: Session,
  sleepers: GuestTask[],
  earlier: LogLine[],
  budget: Budget,
): Promise<Report | undefined> {
  const [first] = sleepers;
  if (!first) return undefined;
  const latest = await sysrq(session, 'w', budget);
  const stack = stackOf(first);
  return (
    blockedReport(latest, ids(sleepers), earlier) ??
    blockedReport(earlier, ids(sleepers)) ??
    hangReport('blocked task', `${first.name} sleeps in the kernel and does not return`, parseFrames(stack), stack)
  );
}

/** Lists all tasks, as soon as the test's tasks have ended or `ms` have passed. */
async function tasksAfter(session: Session, ms: number, budget: Budget): Promise<GuestTask[] | typeof timedOut> {
  const end = performance.now() + ms;
  for (;;) {
    const answer = await budget.ask(session.agent.tasks());
    if (answer === timedOut) return timedOut;
    if (survivors(answer.tasks).length === 0 || performance.now() + pauseMs >= end) return answer.tasks;
    await sleep(pauseMs);
    budget.restart();
  }
}

/** Explains why tasks outlive SIGKILL. Returns undefined if they end after all. */
async function explainSurvivors(
  session: Session,
  before: GuestTask[],
  first: GuestTask[],
  symbols: Symbols,
  budget: Budget,
): Promise<Report | undefined> {
  const asleep = survivors(first).filter((task) => !isRunning(task));
  const earlier = asleep.length > 0 ? await sysrq(session, 'w', budget) : [];
  const table = asleep.length > 0 && symbols.vmlinux && (await unlessToolFails(readSymbolTable(symbols.vmlinux)));
  budget.restart();
  const timed =
    showsTimedSleep(earlier, ids(asleep), table ? nameBeforeSleepTimer(table) : undefined) ||
    asleep.some(({ stack }) => timedSleep.test(stack));
  const waited = timed ? await tasksAfter(session, timedSleepMs, budget) : first;
  if (session.end) return undefined;
  const tasks = waited === timedOut ? first : waited;
  if (asleep.length > 0) await sleep(pauseMs);

  // A task that was asleep a moment ago is polling, not spinning.
  const sleepers = survivors(tasks).filter((task) => !isRunning(task) || ids(asleep).includes(task.tid));
  const running = survivors(tasks).filter((task) => !sleepers.includes(task));
  const blocked = await explainSleepers(session, sleepers, earlier, budget);
  // On a slow host, a sleep may end while the tasks are inspected.
  const last = blocked ? await tasksAfter(session, 0, budget) : tasks;
  if (last !== timedOut && survivors(last).length === 0) return undefined;
  if (running.length > 0) {
    const spinners = await findSpinnerStack(session, before, running, budget);
    return (await explainCpus(session, spinners, symbols, budget)).report ?? blocked;
  }
  if (!blocked || !tasks.some((task) => task.kernelThread && isRunning(task))) return blocked;
  // A running kernel thread may be what the sleeping task waits for, or may just be doing its usual work.
  const { report } = await explainCpus(session, { own: [], preempted: [], sighted: [] }, symbols, budget);
  return report ? { ...blocked, text: `${blocked.text}\nmeanwhile, ${report.text}` } : blocked;
}

async function explainSilence(session: Session, symbols: Symbols, budget: Budget): Promise<Report> {
  const { report, lines } = await explainCpus(session, { own: [], preempted: [], sighted: [] }, symbols, budget);
  const texts = lines.map(({ text }) => text);
  return (
    report ?? blockedReport(lines) ?? hangReport('no answer', 'the agent is silent, and no CPU shows why', [], texts)
  );
}

/** Finds out why a phase ran out of time. If the kernel is stuck, a `hang` finding is added to the session. */
export async function diagnoseTimeout(session: Session, symbols: Symbols): Promise<Diagnosis> {
  const budget = new Budget(session);
  const { agent, machine } = session;
  const crashed = (): boolean =>
    agent.log.lines.some(startsFatalReport) || parseConsole(machine.console()).some(startsFatalReport);
  const before = await budget.ask(busyTasks(session));
  if (before !== timedOut) budget.calibrate();
  const ended = before !== timedOut && (await budget.ask(agent.reset(), killMs)) !== timedOut;
  // The thread that loads and unloads is the agent's own, and is not killed.
  if (ended && !before.some(({ worker }) => worker === workers.admin)) {
    return { ...(await describeSlow(before, symbols)), recoverable: true };
  }

  // Read the kernel's symbols meanwhile, since placing the hang will need them.
  if (symbols.vmlinux) void unlessToolFails(readSymbolTable(symbols.vmlinux));
  // A load or an unload gets as long to end as a task that was killed.
  const after = before === timedOut ? timedOut : await tasksAfter(session, ended ? budget.until(killMs) : 0, budget);
  if (crashed()) return { kind: 'hang', why: 'the kernel had crashed', recoverable: false };
  if (session.end) return { kind: 'hang', why: 'the machine stopped', recoverable: false };
  const report =
    before === timedOut || after === timedOut
      ? await explainSilence(session, symbols, budget)
      : await explainSurvivors(session, before, after, symbols, budget);
  // If the link to a runner is cut, any kernel looks stuck.
  if (session.lostToEnvironment) return { kind: 'hang', why: 'the machine stopped', recoverable: false };
  if (!report) return { kind: 'timeout', why: 'it was slow, even to end when killed', recoverable: !session.end };
  session.report(report);
  return { kind: 'hang', why: report.text.replace(/^.*?: |\n.*/gs, ''), recoverable: false };
}
