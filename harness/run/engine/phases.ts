import { readFile } from 'node:fs/promises';
import { errnoName, errnos } from '../../agent/errno.js';
import { workers } from '../../agent/protocol.js';
import type { Job } from '../plan/job.js';
import { failure, type StepFailure } from './action.js';
import { guestPathOf } from './guest-modules.js';
import { runStep } from './sequence.js';
import type { Session } from './session.js';
import type { Start } from './shared-set-up.js';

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

/** Sends the suite's files, starts the detectors and loads the modules. */
export async function installPayload(session: Session, job: Job): Promise<StepFailure | undefined> {
  const { payload, kernel } = job;
  const { agent, modules } = session;
  doing(session, "send the suite's files");
  for (const { path, source, mode } of payload.files) {
    const errno = await agent.putFile(path, await readFile(source), mode);
    if (errno !== 0)
      return failure(`cannot write ${path} in the guest: ${errnoName(errno)}`, { errno: errnoName(errno) });
  }
  if (kernel.config.has('KCSAN')) {
    const errno = await agent.writeSetting('/sys/kernel/debug/kcsan', 'on');
    if (errno !== 0) return unchecked(`cannot switch KCSAN on: ${errnoName(errno)}`);
  }
  for (const name of payload.inTree) {
    doing(session, `load the kernel's ${name}`);
    const { errno } = await agent.call(workers.admin, { op: 'load', data: [name, guestPathOf({ name }), ''] });
    if (errno !== 0 && errno !== errnos.EEXIST)
      return failure(`cannot load the kernel's ${name}: ${errnoName(errno)}`, {
        kind: 'load',
        module: name,
        errno: errnoName(errno),
      });
  }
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

/** Ends the test's processes, unloads the modules, looks for leaks, and reads the log to its end. */
export async function tearDown(session: Session, job: Job): Promise<StepFailure | undefined> {
  doing(session, "end the test's processes and close its descriptors");
  await session.agent.reset();
  const undetected = await notify(session, job, 'afterSteps');
  doing(session, 'unload the modules');
  const stuck = await session.modules.unloadAll(session.notes);
  doing(session, 'look for leaks');
  const blind = stuck ? undefined : await notify(session, job, 'afterUnload');
  doing(session, 'read the kernel log to its end');
  const unread = await readTaint(session);
  await session.agent.sync();
  return stuck ?? undetected ?? blind ?? unread;
}
