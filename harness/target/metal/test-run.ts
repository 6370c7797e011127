import { workers } from '../../agent/protocol.js';
import { EnvironmentError } from '../../base/errors.js';
import type { LogLine } from '../../base/log-line.js';
import type { Initramfs } from '../../build/guest/initramfs.js';
import { timedOut, within } from '../../host/deadline.js';
import type { QuietSetting } from '../../results/results.js';
import { BootError, type Condition, type Demands, type Machine } from '../target.js';
import { maskOf, parseCpuList } from './cpu-sets.js';
import { permits } from './fitness.js';
import { consoleOf, type LeasedBoot } from './leased-boot.js';
import { MetalMachine } from './machine.js';
import { assessQuiet, parseSettings, planQuiet, type QuietPlan, type Settings } from './quiet.js';
import { linesOf, script, withVariables } from './ssh/scripts.js';
import { UserlandMount, type UserlandSource } from './userland/runner-userland.js';

interface TestRun {
  leased: LeasedBoot;
  initramfs: Initramfs;
  userland?: UserlandSource;
  demands: Demands;
  signal: AbortSignal;
  /** Receives the state of the timing settings before the test, and again after it. */
  onQuiet(quiet: QuietSetting[]): void;
  /** Called once, after the machine is disposed of, with whether its kernel can run another test. */
  onEnd(condition: Condition): void;
}

const readKernelState = `echo "taint $(cat /proc/sys/kernel/tainted)"
sed 's/ .*//; s/^/loaded /' /proc/modules 2>/dev/null
! grep -qs 'debug_locks: *0' /proc/lockdep_stats || echo lockdep off`;

/** Stands in for the kernel's own message, which may have been logged long before this lease. */
const lockdepOff: LogLine = { time: 0, level: 6, text: 'INFO: lockdep is turned off.' };

/** Without preemption, a stuck CPU also stops the network, so the kernel must panic and reboot by itself. */
const panicOnLockup: [string, string][] = [
  ['/proc/sys/kernel/panic', '5'],
  ['/proc/sys/kernel/softlockup_panic', '1'],
  ['/proc/sys/kernel/hardlockup_panic', '1'],
];

/** Prepares the runner for a test. Each change is first recorded there, so that the lease daemon can undo it. */
async function prepareRunner({
  leased,
  demands,
  signal,
}: TestRun): Promise<{ found: string; plan?: QuietPlan; set: Settings }> {
  const { lease, own, booted } = leased;
  const { spec } = lease.link;
  const found = await lease.run('look around', `${readKernelState}\n${demands.timed ? 'show_settings' : ''}`, signal);
  const loaded = linesOf(found, 'loaded');
  // The test's teardown would unload the runner's own copy of the module.
  const clash = demands.modules.find((name) => loaded.includes(name));
  if (clash)
    throw new EnvironmentError(`the runner ${spec.name} has a module ${clash} loaded already; unload it first`);
  const modules = [...demands.modules, ...demands.inTree].filter((name) => !loaded.includes(name));

  const plan = demands.timed ? planQuiet(parseSettings(found), demands.cpus, spec.cpu) : undefined;
  const changes = plan && permits(spec, own, 'tuning') ? plan.goals.flatMap((goal) => goal.changes) : [];
  if (!booted && !own.ownMachine) changes.push(...panicOnLockup);
  // Only the log shows a program that crashes in a pipeline or in the background.
  if (permits(spec, own, 'tuning')) changes.push(['/proc/sys/kernel/print-fatal-signals', '1']);
  if (changes.length === 0 && modules.length === 0) return { found, plan, set: parseSettings(found) };
  const lines = ['echo -n "$modules" >$state/modules', 'change_settings', plan ? 'show_settings' : ''];
  const text = withVariables({ modules: modules.map((name) => `${name}\n`).join('') }, ...lines);
  const input = changes.map((change) => `${change.join(' ')}\n`).join('');
  return { found, plan, set: parseSettings(await lease.run('change settings', text, signal, input)) };
}

/** Pins the workers that run the steps and load the modules. Their children inherit the CPU. */
async function pin({ agent }: Machine, cpu: number | undefined, needed: number): Promise<QuietSetting> {
  if (cpu === undefined) return { name: 'pinning', held: false, detail: `the test needs ${needed} CPUs` };
  for (const worker of [workers.admin, workers.test]) await agent.call(worker, { op: 'pin', ints: [cpu] });
  const status = (await agent.readText('/proc/thread-self/status', workers.test)) ?? '';
  const allowed = /^Cpus_allowed_list:\s*(.*)/m.exec(status)?.[1];
  const held = parseCpuList(allowed).join() === `${cpu}`;
  return { name: 'pinning', held, detail: held ? `CPU ${cpu}` : `the test may run on CPUs ${allowed}` };
}

async function awaitStartup<T>(machine: Machine, { lease }: LeasedBoot, work: Promise<T>): Promise<T> {
  const { name, timeout } = lease.link.spec;
  const outcome = await within(timeout, Promise.race([work.then((value) => ({ value })), machine.stopped]));
  if (outcome !== timedOut && 'value' in outcome) return outcome.value;
  throw new EnvironmentError(
    `cannot start the agent on ${name}: ${outcome === timedOut ? 'it is silent' : outcome.why}`,
  );
}

/** A test's boot log is that of the kernel under test, followed by the lines logged since the last test. */
async function readBootLog(machine: MetalMachine, leased: LeasedBoot, found: string): Promise<void> {
  const { lines, hole, readsLog } = await awaitStartup(machine, leased, machine.begin());
  const { booted, lease } = leased;
  if (!readsLog) throw new EnvironmentError(`${lease.link.spec.name} has no /dev/kmsg, so no finding could be seen`);
  if (booted && !booted.log) {
    if (hole) throw new BootError(`${hole}; add a larger log_buf_len to the command line`, consoleOf(leased));
    booted.log = lines.splice(0);
  }
  const before = booted?.log ?? (linesOf(found, 'lockdep').length > 0 ? [lockdepOff] : []);
  machine.bootLog = lines.length > 0 ? [...before, ...lines] : before;
  if (!booted) machine.taintBefore = Number(linesOf(found, 'taint')[0]);
}

/** Starts a test's machine. After a failure the caller must release the boot, so that the lease daemon cleans up. */
export async function startTestRun(run: TestRun): Promise<Machine> {
  const { leased, demands, userland, signal } = run;
  const { lease } = leased;
  const { spec } = lease.link;
  const initramfs = await lease.send(run.initramfs, signal);
  const source = userland && (await lease.send(userland.source, signal));
  const mount = userland && new UserlandMount(lease, userland.files, demands.hostPaths ?? [], signal);
  const { found, plan, set } = await prepareRunner(run);
  let pinning: QuietSetting[] = [];
  function report(after?: Settings): void {
    if (!plan) return;
    const untouched = ({ name, held }: QuietSetting): boolean =>
      !held &&
      !permits(spec, leased.own, 'tuning') &&
      plan.goals.some((it) => it.name === name && it.changes.length > 0);
    const quiet = assessQuiet(plan, set, after).map((it) =>
      untouched(it) ? { ...it, detail: 'this machine is tuned only with "allow: [tuning]"' } : it,
    );
    run.onQuiet([...pinning, ...quiet]);
  }

  async function tidy(): Promise<Condition> {
    const answer = await lease.run('tidy up', `${plan ? 'show_settings' : ''}\ntidy`, signal);
    report(parseSettings(answer));
    const unrestored = linesOf(answer, 'unrestored');
    if (unrestored.length > 0)
      throw new EnvironmentError(`the runner ${spec.name} is not as it was: ${unrestored.join('; ')}`);
    // An in-tree module may have gained another user meanwhile, which is no damage.
    return linesOf(answer, 'stuck').every((what) => demands.inTree.includes(what.replace('module ', '')))
      ? 'clean'
      : 'harmed';
  }

  async function finish(judged: Condition, alive: boolean): Promise<void> {
    let condition: Condition = judged === 'clean' ? 'unknown' : judged;
    try {
      await mount?.[Symbol.asyncDispose]();
      if (judged === 'clean' && alive) condition = await tidy();
    } finally {
      run.onEnd(condition);
    }
  }

  leased.console.clear();
  const variables = {
    initramfs,
    userland: source,
    mask: plan && maskOf(plan.others).toString(16),
    arguments: leased.nextRecord === undefined ? '' : `--log-from ${leased.nextRecord}`,
  };
  const channel = await lease.openUnshared(withVariables(variables, script('enter')), signal);
  const machine = new MetalMachine(leased, channel, signal, finish);
  if (mount) machine.can.mountUserland = (folder) => mount.mount(folder);
  try {
    await readBootLog(machine, leased, found);
    if (plan) pinning = [await awaitStartup(machine, leased, pin(machine, plan.cpu, demands.cpus))];
    report();
    return machine;
  } catch (error) {
    await machine[Symbol.asyncDispose]();
    throw error;
  }
}
