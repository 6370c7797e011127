import { setTimeout as sleep } from 'node:timers/promises';
import { EnvironmentError } from '../../../base/errors.js';
import type { BuildContext } from '../../../build/context.js';
import { timedOut, within } from '../../../host/deadline.js';
import { formatDuration, type Task } from '../../../host/progress.js';
import { attempt } from '../../../host/subprocess.js';
import type { RunnerSpec } from '../../../spec/project/runners.js';
import { leaseOwner } from './lease.js';
import { Link, readBanners, Unreachable } from './link.js';

/** The kernel that answers at a runner's address: its own, one that a kernrig run has booted, or none. */
export type RunnerState =
  { type: 'own'; boot: string } | { type: 'booted'; tag: string; owner: string } | { type: 'absent'; why: string };

/** A kernel under test admits no other user, so its sshd names the lease's owner in its version banner. */
export function bannerFor(tag: string): string {
  return `kernrig boot ${tag} of ${leaseOwner()}`;
}

async function bootedBy(error: unknown, spec: RunnerSpec, signal?: AbortSignal): Promise<RunnerState | undefined> {
  if (!(error instanceof Unreachable && error.refused)) return undefined;
  const [, tag, owner = ''] = /kernrig boot (\w+) of (.*)/.exec((await readBanners(spec, signal)).join('\n')) ?? [];
  return tag === undefined ? undefined : { type: 'booted', tag, owner };
}

export async function readRunnerState(spec: RunnerSpec, signal: AbortSignal): Promise<RunnerState> {
  try {
    const boot = await Link.to(spec).run('look around', 'cat /proc/sys/kernel/random/boot_id', signal);
    return { type: 'own', boot: boot.trim() };
  } catch (error) {
    if (!(error instanceof EnvironmentError)) throw error;
    return (await bootedBy(error, spec, signal)) ?? { type: 'absent', why: error.message };
  }
}

/** Polls the runner's state until `done` returns a value, for at most the time that a boot may take. */
export async function watchFor<T>(
  spec: RunnerSpec,
  signal: AbortSignal,
  done: (state: RunnerState) => T | undefined,
): Promise<T | undefined> {
  const deadline = performance.now() + spec.timeout;
  for (;;) {
    const lastLook = performance.now() > deadline;
    const outcome = done(await readRunnerState(spec, signal));
    if (outcome !== undefined || lastLook) return outcome;
    await sleep(1000, undefined, { signal });
  }
}

async function reset(spec: RunnerSpec, command: string, signal: AbortSignal): Promise<void> {
  const overdue = new AbortController();
  const running = attempt('sh', ['-c', command], {
    cwd: spec.folder,
    signal: AbortSignal.any([signal, overdue.signal]),
  });
  const outcome = await within(spec.timeout, running);
  overdue.abort();
  if (outcome !== timedOut && outcome.exitCode === 0) return;
  const why = outcome === timedOut ? 'it did not end' : outcome.stderr.trim() || `exit ${outcome.exitCode}`;
  throw new EnvironmentError(`the runner ${spec.name} does not answer, and its "reset" failed: ${why}`);
}

/**
 * Waits until the runner is in none of the boots that `left` names, and resets it if that takes too long. If another
 * run takes the runner first, or even boots it, that counts as having come back.
 */
export async function awaitReturn(spec: RunnerSpec, left: string[], context: BuildContext): Promise<void> {
  const { signal, progress } = context;
  let why = '';
  const back = (seen: RunnerState): true | undefined => {
    why = seen.type === 'absent' ? seen.why : 'it has not rebooted';
    return (seen.type !== 'absent' && !left.includes(seen.type === 'own' ? seen.boot : seen.tag)) || undefined;
  };
  using _task = progress.task(`waiting for ${spec.name} to be back on its own kernel`);
  if (await watchFor(spec, signal, back)) return;
  if (spec.reset !== undefined) {
    progress.note(`${spec.name} has not come back in ${formatDuration(spec.timeout)}; resetting it`);
    await reset(spec, spec.reset, signal);
    if (await watchFor(spec, signal, back)) return;
  }
  const tried = spec.reset === undefined ? '; reset it by hand, and give it a "reset" command' : ', even after a reset';
  throw new EnvironmentError(
    `the runner ${spec.name} did not come back in ${formatDuration(spec.timeout)}${tried}\n${why}`,
  );
}

/** Runs `work` on the runner's own kernel, waiting for as long as another run holds the machine. */
export async function whenFree<T>(
  spec: RunnerSpec,
  { signal, progress }: BuildContext,
  work: (onBusy: (owner: string) => void) => Promise<T>,
): Promise<T> {
  let task: Task | undefined;
  /** When the busy runner stopped answering. It reboots between the other run's kernels. */
  let unseenSince: number | undefined;
  const onBusy = (owner: string): void => {
    task ??= progress.task(`waiting for the runner ${spec.name}, which is leased to ${owner}`);
    unseenSince = undefined;
  };
  try {
    for (;;) {
      try {
        return await work(onBusy);
      } catch (error) {
        const other = await bootedBy(error, spec, signal);
        if (other?.type === 'booted') onBusy(other.owner);
        unseenSince ??= performance.now();
        const hopeful = task && error instanceof EnvironmentError && performance.now() < unseenSince + spec.timeout;
        if (!hopeful) throw error;
      }
      await sleep(5000, undefined, { signal });
    }
  } finally {
    task?.[Symbol.dispose]();
  }
}
