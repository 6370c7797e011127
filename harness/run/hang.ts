import { lanes } from '../agent/protocol.js';
import type { GuestTask } from '../agent/tasks.js';
import { readSymbolTable } from '../findings/binutils.js';
import type { LogLine, Report, Symbols } from '../findings/finding.js';
import { culprit, parseFrames } from '../findings/frames.js';
import { parseConsole } from '../findings/log.js';
import { startsFatalReport } from '../findings/parse.js';
import {
  blockedReport,
  hangReport,
  preemptedInModule,
  type RunningCpu,
  runningCpus,
  showStuck,
  spinningReport,
} from '../findings/stuck.js';
import { symbolise } from '../findings/symbolise.js';
import { late, within } from '../host/deadline.js';
import { hostStretch, mostStretch } from '../host/load.js';
import { sampledCpus } from './sampled-cpus.js';
import type { Session } from './session.js';

export interface Diagnosis {
  kind: 'timeout' | 'wait' | 'hang';
  /** Follows "timed out after 3 s: ". */
  why: string;
  /** Whether the test's processes can still be ended, so that a teardown is worth trying. */
  recoverable: boolean;
}

/** A task that outlives SIGKILL by this long is stuck. */
const killMs = 1000;
/** From the timeout: when the agent is given up on, and when the stacks that an NMI asks for are. */
const agentMs = 2800;
const totalMs = 4300;
/** A guest that lists a step's tasks in this time can answer all the rest within those limits. */
const briskMs = 300;
const mutePanicMs = 60_000;
const mostLooks = 10;

/**
 * What is left of the time for one diagnosis. A guest that is starved looks like one that is dead, so the
 * limits stretch on a host with more than two runnable tasks a core, and once the guest has answered slowly.
 */
class Budget {
  readonly #start = performance.now();
  #stretch = hostStretch();

  constructor(private readonly session: Session) {}

  until(ms: number): number {
    return Math.max(this.#start + ms * this.#stretch - performance.now(), 1);
  }

  /** Takes the time so far as that of one short question. */
  calibrate(): void {
    this.#stretch = Math.min(Math.max((performance.now() - this.#start) / briskMs, this.#stretch), mostStretch);
  }

  /** An answer of the agent's, unless it comes too late or the machine stops first. */
  ask<T>(question: Promise<T>, ms = agentMs): Promise<T | typeof late> {
    const stopped = this.session.machine.stopped.then((): typeof late => late);
    return within(Math.min(ms * this.#stretch, this.until(agentMs)), Promise.race([question, stopped]));
  }
}

const stackOf = (task: GuestTask): string[] => task.stack.trimEnd().split('\n');
const ids = (tasks: GuestTask[]): number[] => tasks.map(({ tid }) => tid);

/** The tasks that were busy with the steps under way. */
async function busyTasks({ agent, activities }: Session): Promise<GuestTask[]> {
  const busy = new Set([...activities].map(({ lane }) => lane));
  const lists = await Promise.all([...busy].map((lane) => agent.tasks(lane)));
  return lists.flatMap(({ tasks }) => tasks).filter(({ serving }) => serving);
}

/** Says what a step that was merely slow had been doing. */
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

/** Makes the kernel panic with the stack of every CPU, which works with interrupts off, and returns what it printed. */
async function stopByNmi({ machine }: Session, budget: Budget): Promise<LogLine[]> {
  const stopped = machine.interrupt().then(() => machine.stopped);
  const printed = (): LogLine[] => {
    const lines = parseConsole(machine.console());
    const start = lines.findLastIndex(({ text }) =>
      /^(Kernel panic - not syncing: NMI|sysrq: Show backtrace)/.test(text),
    );
    return start < 0 ? [] : lines.slice(start);
  };
  await within(budget.until(totalMs), stopped);
  // Linux 6.12 prints nothing until it has given up on stopping a dead CPU, which is slow under emulation.
  if (printed().length === 0) await within(mutePanicMs, stopped);
  return printed();
}

/** What the kernel logs for a SysRq key. */
async function sysrq({ agent }: Session, key: string, budget: Budget): Promise<LogLine[]> {
  const start = agent.log.lines.length;
  await budget.ask(agent.control('/proc/sysrq-trigger', key, lanes.router).then(() => agent.sync()));
  return agent.log.lines.slice(start);
}

/** What each CPU is doing, as seen without the agent. Where that takes an NMI, the kernel does not survive it. */
async function lastLook(
  session: Session,
  symbols: Symbols,
  budget: Budget,
): Promise<{ cpus: RunningCpu[]; lines: LogLine[] }> {
  if (session.machine.sampleCpus) return { cpus: await sampledCpus(session.machine, symbols), lines: [] };
  const lines = await stopByNmi(session, budget);
  return { cpus: runningCpus(lines), lines };
}

/**
 * A task that shares its CPU may be off it at any one moment, so this looks until it has seen one of `running`:
 * in /proc, which has a stack only while it is off its CPU, or by SysRq-l, which has one only while it is on.
 */
async function catchSight(
  session: Session,
  running: GuestTask[],
  preempted: number[],
  budget: Budget,
): Promise<RunningCpu[] | undefined> {
  let tasks = running;
  for (let look = 0; look < mostLooks; look++) {
    // One that never gets a turn is no spinner, but waits behind one.
    const waiting = tasks
      .filter(({ tid, state }) => state === 'R' && preempted.includes(tid))
      .flatMap((task) => preemptedInModule(task.tid, task.name, stackOf(task)));
    if (waiting.length > 0) return waiting;
    // Without an NMI, the last look is itself made of several.
    if (session.machine.sampleCpus) break;
    const cpus = runningCpus(await sysrq(session, 'l', budget));
    if (showStuck(cpus, ids(running))) return cpus;
    const again = await budget.ask(session.agent.tasks());
    if (again === late) break;
    tasks = again.tasks.filter(({ tid }) => ids(running).includes(tid));
  }
  return undefined;
}

/** /proc leaves the locks' own functions out of a stack, so only SysRq shows whether a task waits for a lock. */
async function explainSleepers(session: Session, sleepers: GuestTask[], budget: Budget): Promise<Report | undefined> {
  const [first] = sleepers;
  if (!first) return undefined;
  const shown = blockedReport(await sysrq(session, 'w', budget), ids(sleepers));
  const stack = stackOf(first);
  return (
    shown ??
    hangReport('blocked task', `${first.name} sleeps in the kernel and does not return`, parseFrames(stack), stack)
  );
}

async function explainSurvivors(
  session: Session,
  before: GuestTask[],
  tasks: GuestTask[],
  symbols: Symbols,
  budget: Budget,
): Promise<Report | undefined> {
  // Of the agent's own threads, only the one that loads and unloads can be stuck.
  const stuck = tasks.filter((task) => !task.kernelThread && task.state !== 'Z' && (!task.agent || task.serving));
  const running = stuck.filter(({ state }) => state === 'R');
  const blocked = await explainSleepers(
    session,
    stuck.filter((task) => !running.includes(task)),
    budget,
  );
  const threadRuns = tasks.some(({ kernelThread, state }) => kernelThread && state === 'R');
  if (running.length === 0 && !(blocked && threadRuns)) return blocked;

  const preempted = tasks.filter((task) =>
    before.some(({ tid, switches }) => tid === task.tid && switches < task.switches),
  );
  const sighted = running.length > 0 ? await catchSight(session, running, ids(preempted), budget) : undefined;
  const { cpus } = await lastLook(session, symbols, budget);
  const spinning = spinningReport(
    showStuck(cpus, ids(running)) ? cpus : (sighted ?? cpus),
    ids(running),
    ids(preempted),
  );
  if (running.length > 0) return spinning ?? blocked;
  // A kernel thread that runs may be what the sleeper waits for, or just at its usual work.
  return blocked && spinning ? { ...blocked, text: `${blocked.text}\nmeanwhile, ${spinning.text}` } : blocked;
}

async function explainSilence(session: Session, symbols: Symbols, budget: Budget): Promise<Report> {
  const { cpus, lines } = await lastLook(session, symbols, budget);
  const texts = lines.map(({ text }) => text);
  return (
    spinningReport(cpus, [], []) ??
    blockedReport(lines) ??
    hangReport('no answer', 'the agent is silent, and no CPU shows why', [], texts)
  );
}

/** Finds out why a phase ran out of time. A kernel that is stuck is added to the session as a `hang`. */
export async function diagnoseTimeout(session: Session, symbols: Symbols): Promise<Diagnosis> {
  const budget = new Budget(session);
  const { agent, machine } = session;
  const crashed = (): boolean =>
    agent.log.lines.some(startsFatalReport) || parseConsole(machine.console()).some(startsFatalReport);
  const before = await budget.ask(busyTasks(session));
  if (before !== late) budget.calibrate();
  const ended = before !== late && (await budget.ask(agent.reset(), killMs)) !== late;
  // The thread that loads and unloads is the agent's own, and is not killed.
  if (ended && !before.some(({ lane }) => lane === lanes.admin)) {
    return { ...(await describeSlow(before, symbols)), recoverable: true };
  }

  // Read the kernel's symbols meanwhile, since placing the hang will need them.
  if (symbols.vmlinux) void readSymbolTable(symbols.vmlinux);
  const after = before === late ? late : await budget.ask(agent.tasks());
  if (crashed()) return { kind: 'hang', why: 'the kernel had crashed', recoverable: false };
  if (session.end) return { kind: 'hang', why: 'the machine stopped', recoverable: false };
  const report =
    before === late || after === late
      ? await explainSilence(session, symbols, budget)
      : await explainSurvivors(session, before, after.tasks, symbols, budget);
  // Behind a link that is cut, any kernel looks stuck.
  if (session.lostToEnvironment) return { kind: 'hang', why: 'the machine stopped', recoverable: false };
  if (!report) return { kind: 'timeout', why: 'it was slow, even to end when killed', recoverable: !session.end };
  session.report(report);
  return { kind: 'hang', why: report.text.replace(/^.*?: |\n.*/gs, ''), recoverable: false };
}
