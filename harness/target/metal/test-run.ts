import { lanes } from '../../agent/protocol.js';
import { EnvironmentError } from '../../base/errors.js';
import type { LogLine } from '../../base/log-line.js';
import type { Initramfs } from '../../build/guest/initramfs.js';
import { late, within } from '../../host/deadline.js';
import type { QuietSetting } from '../../results/results.js';
import { BootError, type Condition, type Demands, type Machine } from '../target.js';
import { maskOf, parseCpuList } from './cpu-sets.js';
import { permits } from './fitness.js';
import { consoleOf, type LeasedBoot } from './leased-boot.js';
import { MetalMachine } from './machine.js';
import { assessQuiet, parseSettings, planQuiet, type QuietPlan, type Settings } from './quiet.js';
import { linesOf, script, withVariables } from './ssh/scripts.js';

/** One test's visit to a runner. */
export interface TestRun {
  stay: LeasedBoot;
  initramfs: Initramfs;
  demands: Demands;
  signal: AbortSignal;
  /** Told how quiet the machine is, and again when the test is over. */
  onQuiet(quiet: QuietSetting[]): void;
  /** Told once, when the machine has been disposed of, whether its kernel can serve another test. */
  onEnd(condition: Condition): void;
}

const look = `echo "taint $(cat /proc/sys/kernel/tainted)"
sed 's/ .*//; s/^/loaded /' /proc/modules 2>/dev/null
! grep -qs 'debug_locks: *0' /proc/lockdep_stats || echo lockdep off`;

/** The kernel said so when it happened, perhaps long before this lease. */
const lockdepOff: LogLine = { time: 0, level: 6, text: 'INFO: lockdep is turned off.' };

/** A CPU that is stuck in a kernel without preemption takes the network with it, so nothing else could reboot it. */
const selfRescue: [string, string][] = [
  ['/proc/sys/kernel/panic', '5'],
  ['/proc/sys/kernel/softlockup_panic', '1'],
  ['/proc/sys/kernel/hardlockup_panic', '1'],
];

/** Makes the machine ready for a test. Each change is on record there first, so that the keeper can undo it. */
async function arrange({
  stay,
  demands,
  signal,
}: TestRun): Promise<{ found: string; plan?: QuietPlan; set: Settings }> {
  const { lease, own, booted } = stay;
  const { spec } = lease.link;
  const found = await lease.run('look around', `${look}\n${demands.timed ? 'show_settings' : ''}`, signal);
  const loaded = linesOf(found, 'loaded');
  // The teardown would unload the machine's own.
  const clash = demands.modules.find((name) => loaded.includes(name));
  if (clash)
    throw new EnvironmentError(`the runner ${spec.name} has a module ${clash} loaded already; unload it first`);
  const modules = [...demands.modules, ...demands.inTree].filter((name) => !loaded.includes(name));

  const plan = demands.timed ? planQuiet(parseSettings(found), demands.cpus, spec.cpu) : undefined;
  const changes = plan && permits(spec, own, 'tuning') ? plan.goals.flatMap((goal) => goal.changes) : [];
  if (!booted && !own.ownMachine) changes.push(...selfRescue);
  // Only the log tells of a program that crashes in a pipeline or in the background.
  if (permits(spec, own, 'tuning')) changes.push(['/proc/sys/kernel/print-fatal-signals', '1']);
  if (changes.length === 0 && modules.length === 0) return { found, plan, set: parseSettings(found) };
  const lines = ['echo -n "$modules" >$state/modules', 'change_settings', plan ? 'show_settings' : ''];
  const text = withVariables({ modules: modules.map((name) => `${name}\n`).join('') }, ...lines);
  const input = changes.map((change) => `${change.join(' ')}\n`).join('');
  return { found, plan, set: parseSettings(await lease.run('change settings', text, signal, input)) };
}

/** Pins the lanes that run the steps and load the modules; all that they start follows them. */
async function pin({ agent }: Machine, cpu: number | undefined, needed: number): Promise<QuietSetting> {
  if (cpu === undefined) return { name: 'pinning', held: false, detail: `the test needs ${needed} CPUs` };
  for (const lane of [lanes.admin, lanes.test]) await agent.call(lane, { op: 'pin', ints: [cpu] });
  const status = (await agent.readText('/proc/thread-self/status', lanes.test)) ?? '';
  const allowed = /^Cpus_allowed_list:\s*(.*)/m.exec(status)?.[1];
  const held = parseCpuList(allowed).join() === `${cpu}`;
  return { name: 'pinning', held, detail: held ? `CPU ${cpu}` : `the test may run on CPUs ${allowed}` };
}

/** Waits for a part of starting up. */
async function during<T>(machine: Machine, { lease }: LeasedBoot, work: Promise<T>): Promise<T> {
  const { name, timeout } = lease.link.spec;
  const outcome = await within(timeout, Promise.race([work.then((value) => ({ value })), machine.stopped]));
  if (outcome !== late && 'value' in outcome) return outcome.value;
  throw new EnvironmentError(`cannot start the agent on ${name}: ${outcome === late ? 'it is silent' : outcome.why}`);
}

/** A test's boot log is that of the kernel under test, and then what came since the last test. */
async function readBootLog(machine: MetalMachine, stay: LeasedBoot, found: string): Promise<void> {
  const { lines, hole, readsLog } = await during(machine, stay, machine.begin());
  const { booted, lease } = stay;
  if (!readsLog) throw new EnvironmentError(`${lease.link.spec.name} has no /dev/kmsg, so no finding could be seen`);
  if (booted && !booted.log) {
    if (hole) throw new BootError(`${hole}; add a larger log_buf_len to the command line`, consoleOf(stay));
    booted.log = lines.splice(0);
  }
  const before = booted?.log ?? (linesOf(found, 'lockdep').length > 0 ? [lockdepOff] : []);
  machine.bootLog = lines.length > 0 ? [...before, ...lines] : before;
  if (!booted) machine.taintBefore = Number(linesOf(found, 'taint')[0]);
}

/** Starts a test's machine. If that fails, what was changed is left to the keeper, so the stay must be given up. */
export async function startVisit(visit: TestRun): Promise<Machine> {
  const { stay, demands, signal } = visit;
  const { lease } = stay;
  const { spec } = lease.link;
  const initramfs = await lease.send(visit.initramfs, signal);
  const { found, plan, set } = await arrange(visit);
  let pinning: QuietSetting[] = [];
  function report(after?: Settings): void {
    if (!plan) return;
    const untouched = ({ name, held }: QuietSetting): boolean =>
      !held && !permits(spec, stay.own, 'tuning') && plan.goals.some((it) => it.name === name && it.changes.length > 0);
    const quiet = assessQuiet(plan, set, after).map((it) =>
      untouched(it) ? { ...it, detail: 'this machine is tuned only with "allow: [tuning]"' } : it,
    );
    visit.onQuiet([...pinning, ...quiet]);
  }

  async function tidy(): Promise<Condition> {
    const answer = await lease.run('tidy up', `${plan ? 'show_settings' : ''}\ntidy`, signal);
    report(parseSettings(answer));
    const unrestored = linesOf(answer, 'unrestored');
    if (unrestored.length > 0)
      throw new EnvironmentError(`the runner ${spec.name} is not as it was: ${unrestored.join('; ')}`);
    // One of the kernel's own modules may have found another user meanwhile.
    return linesOf(answer, 'stuck').every((what) => demands.inTree.includes(what.replace('module ', '')))
      ? 'clean'
      : 'harmed';
  }

  async function finish(judged: Condition, alive: boolean): Promise<void> {
    let condition: Condition = judged === 'clean' ? 'unknown' : judged;
    try {
      if (judged === 'clean' && alive) condition = await tidy();
    } finally {
      visit.onEnd(condition);
    }
  }

  stay.console.clear();
  const variables = {
    initramfs,
    mask: plan && maskOf(plan.others).toString(16),
    arguments: stay.nextRecord === undefined ? '' : `--log-from ${stay.nextRecord}`,
  };
  const channel = await lease.openApart(withVariables(variables, script('enter')), signal);
  const machine = new MetalMachine(stay, channel, signal, finish);
  try {
    await readBootLog(machine, stay, found);
    if (plan) pinning = [await during(machine, stay, pin(machine, plan.cpu, demands.cpus))];
    report();
    return machine;
  } catch (error) {
    await machine[Symbol.asyncDispose]();
    throw error;
  }
}
