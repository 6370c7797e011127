import { readFile } from 'node:fs/promises';
import { errnoName, errnos } from '../../agent/errno.js';
import { workers } from '../../agent/protocol.js';
import { mustSucceed } from '../../agent/side-process.js';
import { chdirCall } from '../../agent/syscall.js';
import { UsageError } from '../../base/errors.js';
import { GuestDevices } from '../../target/devices/guest-devices.js';
import { addI2cDevices } from '../../target/devices/i2c.js';
import type { GuestFile } from '../plan/guest-files.js';
import type { Job } from '../plan/job.js';
import { addAccounts } from './accounts.js';
import { failure, type StepFailure } from './action.js';
import { guestPathOf, parameterText } from './guest-modules.js';
import { runStep } from './sequence.js';
import type { Session } from './session.js';
import type { Start } from './shared-set-up.js';
import { switchRoot } from './switch-root.js';

/** Names what a phase is doing, for the log and for a timeout's message. */
function doing(session: Session, what: string): void {
  session.announce(what);
  session.activities.clear();
  session.activities.add({ worker: workers.admin, step: () => ({ name: what }) });
}

const unchecked = (why: string | undefined): StepFailure | undefined => failure(why, { kind: 'unchecked' });

async function notify(
  session: Session,
  job: Job,
  point: 'beforeLoad' | 'beforeSteps' | 'afterSteps' | 'afterUnload',
): Promise<StepFailure | undefined> {
  let why: string | StepFailure | undefined;
  for (const detector of job.detectors) why ??= await detector[point]?.(session, job);
  return typeof why === 'object' ? why : unchecked(why);
}

/** Sends each file without waiting for the reply to the one before. */
async function sendFiles({ agent }: Session, files: GuestFile[]): Promise<StepFailure | undefined> {
  const replies: Promise<number>[] = [];
  for (const { path, source, mode, ifMissing } of files)
    replies.push(agent.putFile(path, typeof source === 'string' ? await readFile(source) : source, mode, ifMissing));
  const errors = await Promise.all(replies);
  const index = errors.findIndex((errno) => errno !== 0);
  if (index < 0) return undefined;
  const errno = errnoName(errors[index] as number);
  return failure(`cannot write ${files[index]?.path} in the guest: ${errno}`, { errno });
}

async function loadInTree(session: Session, { payload }: Job, names: string[]): Promise<StepFailure | undefined> {
  const { agent } = session;
  for (const name of names) {
    doing(session, `load the kernel's ${name}`);
    const [params, before] = [parameterText(payload.inTreeParams?.get(name) ?? {}), agent.log.lines.length];
    const { errno } = await agent.call(workers.admin, { op: 'load', data: [name, guestPathOf({ name }), params] });
    // A module that is loaded already has not got the suite's parameters.
    if (errno !== 0 && (errno !== errnos.EEXIST || params !== ''))
      return failure(`cannot load the kernel's ${name}: ${errnoName(errno)}`, {
        kind: 'load',
        module: name,
        errno: errnoName(errno),
      });
    // The kernel only warns of a misspelt parameter, and the test would then pass on the default.
    for (const { text } of params === '' ? [] : agent.log.lines.slice(before)) {
      const [, module, unknown] = /^(\w+): unknown parameter '(.*)' ignored/.exec(text) ?? [];
      if (module === name) throw new UsageError(`the kernel's ${name} has no parameter "${unknown}"`);
    }
  }
  return undefined;
}

/** Gives the guest its userland, files and users, and moves the agent's workers to where commands start. */
async function furnish(session: Session, job: Job): Promise<StepFailure | undefined> {
  const { agent } = session;
  const { userland, files, users, workdir } = job.payload;
  if (userland) {
    const drivers = files.filter(({ path }) => userland.modules.some((name) => path === guestPathOf({ name })));
    const failed = (await sendFiles(session, drivers)) ?? (await loadInTree(session, job, userland.modules));
    if (failed) return failed;
    doing(session, 'mount the userland');
    await switchRoot(session.machine, userland, workdir);
  }
  doing(session, "send the suite's files");
  const failed = await sendFiles(session, files);
  if (failed) return failed;
  if (users.length > 0) await addAccounts(agent, job.payload);
  const start = workdir ?? (userland && '/tmp');
  // The admin worker shares its folder with the router, from which later processes inherit it.
  if (start)
    for (const worker of [workers.admin, workers.test])
      await mustSucceed(`enter ${start}`, agent.call(worker, chdirCall(start)));
  return undefined;
}

/** Sends the suite's files, starts the detectors and loads the modules. */
export async function installPayload(session: Session, job: Job): Promise<StepFailure | undefined> {
  const { payload, kernel } = job;
  const { agent, modules } = session;
  const unfurnished = await furnish(session, job);
  if (unfurnished) return unfurnished;
  if (kernel.config.has('KCSAN')) {
    const errno = await agent.writeSetting('/sys/kernel/debug/kcsan', 'on');
    if (errno !== 0) return unchecked(`cannot switch KCSAN on: ${errnoName(errno)}`);
  }
  const devices = new GuestDevices(session.machine, job.devices, modules.all, (what) => doing(session, what));
  await devices.plugIn();
  const rest = payload.inTree.filter((name) => !payload.userland?.modules.includes(name));
  const unloaded = await loadInTree(session, job, rest);
  if (unloaded) return unloaded;
  const unbound = (await devices.bind()) ?? (await addI2cDevices(agent, payload.i2c));
  if (unbound) return failure(unbound);
  const undetected = await notify(session, job, 'beforeLoad');
  if (undetected) return undetected;
  for (const { name } of modules.all.filter((module) => module.load)) {
    doing(session, `load ${name}`);
    const before = agent.log.lines.length;
    const { errno } = await modules.load(name);
    const said = agent.log.lines.slice(before).filter(({ text }) => !/taint(s|ing) kernel/.test(text));
    if (errno !== 0)
      return failure(
        [`cannot load ${name}: ${errnoName(errno)}`, ...said.slice(-4).map(({ text }) => `kernel: ${text}`)].join('\n'),
        { kind: 'load', module: name, errno: errnoName(errno) },
      );
  }
  return undefined;
}

/** Prepares a machine for a test's steps. */
export async function setUp(session: Session, job: Job, { resume }: Start): Promise<StepFailure | undefined> {
  if (resume) {
    resume(session);
    await session.agent.sync();
    return undefined;
  }
  const failed = await installPayload(session, job);
  if (!failed) await job.machines.offer?.(session);
  return failed ?? notify(session, job, 'beforeSteps');
}

/** Runs the test's steps until one fails. */
export async function runSteps(
  session: Session,
  { test, measurements, payload: { selftests } }: Job,
  variant: string | undefined,
  signal: AbortSignal,
): Promise<StepFailure | undefined> {
  for (const [index, step] of test.steps.entries()) {
    if (signal.aborted) break;
    session.enter(index + 1);
    const failed = await runStep(step, {
      session,
      signal,
      worker: workers.test,
      vars: test.vars,
      variant,
      measurements,
      selftests,
    });
    if (failed) return failed;
  }
  return undefined;
}

async function readTaint(session: Session): Promise<StepFailure | undefined> {
  const file = '/proc/sys/kernel/tainted';
  const flags = Number.parseInt((await session.agent.readText(file)) ?? '', 10);
  if (Number.isNaN(flags)) return unchecked(`cannot read ${file}, so the kernel's taint flags were not checked`);
  session.taint = flags & ~session.machine.taintBefore;
  return undefined;
}

/** An unload waits for grace periods. They are expedited only for that time, so that steps get the kernel as configured. */
async function unloadModules(session: Session, { launcher, cmdline }: Job): Promise<StepFailure | undefined> {
  const { agent, modules, notes } = session;
  if (modules.all.length === 0 || !launcher.can.isolate || cmdline.includes('rcu_expedited'))
    return modules.unloadAll(notes);
  // The admin worker serves its requests in order. A kernel without this file only unloads more slowly.
  const expedite = (value: string): void => void agent.writeSetting('/sys/kernel/rcu_expedited', value);
  expedite('1');
  const stuck = await modules.unloadAll(notes);
  expedite('0');
  return stuck;
}

/** Ends the test's processes, unloads the modules, looks for leaks, and reads the log to its end. */
export async function tearDown(session: Session, job: Job): Promise<StepFailure | undefined> {
  doing(session, "end the test's processes and close its descriptors");
  await session.agent.reset();
  const undetected = await notify(session, job, 'afterSteps');
  doing(session, 'unload the modules');
  const stuck = await unloadModules(session, job);
  doing(session, 'look for leaks');
  const blind = stuck ? undefined : await notify(session, job, 'afterUnload');
  doing(session, 'read the kernel log to its end');
  const unread = await readTaint(session);
  await session.agent.sync();
  return stuck ?? undetected ?? blind ?? unread;
}
