import { EnvironmentError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { checkHost, findBusybox } from '../../host/checks.js';
import { within } from '../../host/deadline.js';
import { hostSlowdown } from '../../host/load.js';
import { type Scratch, socketFolder } from '../../host/scratch.js';
import type { RunnerSpec } from '../../spec/project/runners.js';
import type { Condition } from '../target.js';
import { awaitBoot, shutDown, startKexec } from './boot/kexec.js';
import { RunnerConsole } from './console.js';
import { obstaclesOf } from './fitness.js';
import type { LeasedBoot } from './leased-boot.js';
import { Lease } from './ssh/lease.js';
import { Link } from './ssh/link.js';
import { type RunnerFacts, readRunnerFacts } from './ssh/runner-facts.js';
import { awaitReturn, whenFree } from './ssh/runner-state.js';

interface BootRequest {
  kernel: Kernel;
  cmdline: string;
  /** Only tests of the same group share a boot, or the error of a failed boot. */
  group: object;
  /** Identifies a timed test. It never runs twice in one boot, since comparisons take the boot as their unit. */
  once?: object;
}

/** How long a machine that may be dead gets to disconnect, and how long the lease daemon gets to clean up. */
const disconnectMs = 5000;
const tidyMs = 30_000;

/** Tracks which kernel one runner is running, and for which tests. Callers must hold the `turn`. */
export class Runner implements AsyncDisposable {
  #facts?: Promise<RunnerFacts>;
  #folder?: Promise<Scratch>;
  #leased?: LeasedBoot;
  #serving?: { request: BootRequest; timed: Set<object> };
  /** The log position of the runner's own kernel when its lease was last released. */
  #lastRead?: Pick<LeasedBoot, 'own' | 'nextRecord'>;
  #turn: Promise<unknown> = Promise.resolve();
  /** Resolves once the runner is back on its own kernel. If it rejects, every later use fails too. */
  #returned: Promise<void> = Promise.resolve();
  #harmedForGood = false;
  readonly #failedBoots = new WeakMap<object, Map<string, unknown>>();

  constructor(
    readonly spec: RunnerSpec,
    private readonly context: BuildContext,
  ) {}

  /** Reads the runner's facts once, and throws if it is unreachable or unusable. The caller needs no turn. */
  facts(): Promise<RunnerFacts> {
    this.#facts ??= whenFree(this.spec, this.context, () =>
      readRunnerFacts(Link.to(this.spec), this.context.signal),
    ).then((found) => {
      const obstacles = obstaclesOf(this.spec, found);
      if (obstacles.length === 0) return found;
      throw new EnvironmentError(`the runner ${this.spec.name} cannot be used: ${obstacles.join('\n')}`);
    });
    return this.#facts;
  }

  /** Waits for exclusive use of the runner within this process. */
  async turn(): Promise<Disposable> {
    const before = this.#turn;
    let done = (): void => {};
    this.#turn = new Promise<void>((resolve) => {
      done = resolve;
    });
    await before;
    return { [Symbol.dispose]: done };
  }

  async folder(): Promise<string> {
    this.#folder ??= socketFolder();
    return (await this.#folder).path;
  }

  async leaseOwnKernel(): Promise<LeasedBoot> {
    if (this.#leased?.booted || this.#leased?.lease.over) this.leave('unknown');
    if (this.#leased) return this.#leased;
    const { spec, context } = this;
    const { signal } = context;
    await this.facts();
    await this.#returned;
    if (this.#harmedForGood) {
      throw new EnvironmentError(
        `an earlier test harmed the kernel of ${spec.name}, and kernrig does not reboot the machine that it runs on`,
      );
    }
    await checkHost('guests');
    const [folder, busybox] = [await this.folder(), findBusybox() as string];
    const lease = await whenFree(spec, context, (onBusy) =>
      Lease.take({ spec, folder, signal, own: { busybox, onBusy } }),
    );
    try {
      const own = await readRunnerFacts(lease.link, signal);
      const nextRecord = this.#lastRead?.own.boot === own.boot ? this.#lastRead.nextRecord : undefined;
      this.#leased = { lease, own, nextRecord, console: new RunnerConsole(spec) };
      return this.#leased;
    } catch (error) {
      await lease.end(disconnectMs);
      throw error;
    }
  }

  /** Leases the runner on a kernel under test. Every boot starts from the runner's own kernel, so all start alike. */
  async leaseBoot(request: BootRequest): Promise<LeasedBoot> {
    const nameOf = ({ kernel, cmdline }: BootRequest): string => `${kernel.id} ${cmdline}`;
    const failed = this.#failedBoots.get(request.group) ?? new Map<string, unknown>();
    this.#failedBoots.set(request.group, failed);
    if (failed.has(nameOf(request))) throw failed.get(nameOf(request));
    const { request: served, timed } = this.#serving ?? {};
    const fits =
      served?.group === request.group &&
      nameOf(served) === nameOf(request) &&
      !(request.once && timed?.has(request.once));
    if (!fits || !this.#leased || this.#leased.lease.over) {
      this.#leased = await this.#boot(request, (error) => failed.set(nameOf(request), error));
      this.#serving = { request, timed: new Set() };
    }
    if (request.once) this.#serving?.timed.add(request.once);
    return this.#leased;
  }

  /** Releases the current boot. The runner recovers in the background, and the next use waits for that. */
  leave(condition: Condition): void {
    const leased = this.#leased;
    [this.#leased, this.#serving] = [undefined, undefined];
    if (!leased) return;
    if (!leased.booted) this.#lastRead = leased;
    this.#whileReturning(this.#giveBack(leased, condition));
  }

  /** Throws if the runner does not come back. An interrupted run does not wait, as the runner recovers by itself. */
  async [Symbol.asyncDispose](): Promise<void> {
    await using _folder = await this.#folder;
    this.leave('clean');
    await this.#returned.catch((error) => {
      if (!this.context.signal.aborted) throw error;
    });
  }

  async #boot(request: BootRequest, onFailure: (error: unknown) => void): Promise<LeasedBoot> {
    const { spec, context } = this;
    const from = await this.leaseOwnKernel();
    const folder = await this.folder();
    using _task = context.progress.task(`booting ${request.kernel.release} on ${spec.name}`);
    const pending = await startKexec(from, request, folder, context);
    this.#leased = undefined;
    try {
      return await awaitBoot(from, pending, folder, context);
    } catch (error) {
      onFailure(error);
      from.console[Symbol.dispose]();
      this.#whileReturning(awaitReturn(spec, [from.own.boot, pending.image.tag], context));
      throw error;
    } finally {
      // The old lease ends only now, because closing a login may kill the kexec that it started.
      await from.lease.end(0);
    }
  }

  async #giveBack(leased: LeasedBoot, condition: Condition): Promise<void> {
    const { lease, own, booted } = leased;
    leased.console[Symbol.dispose]();
    const reboots = booted !== undefined || (condition === 'harmed' && !own.ownMachine);
    this.#harmedForGood = condition === 'harmed' && !reboots;
    if (reboots && !booted) {
      this.context.progress.note(`rebooting ${this.spec.name}, since a test has harmed its kernel`);
      lease.forceRebootSoon();
      // If the kernel is dead, the panic timeout or the reset command brings the runner back.
      await within(
        tidyMs,
        shutDown(leased).catch(() => {}),
      );
      await within(this.context.signal.aborted ? 0 : disconnectMs, lease.lost);
    }
    const lost = lease.over;
    const answered = await lease.end(reboots ? disconnectMs * hostSlowdown() : tidyMs);
    if (reboots) await awaitReturn(this.spec, [own.boot, booted?.tag ?? ''], this.context);
    else if ((lost || !answered) && !own.ownMachine) await awaitReturn(this.spec, [], this.context);
  }

  #whileReturning(work: Promise<void>): void {
    this.#returned = work;
    work.catch(() => {});
  }
}

const shared = new Map<string, { runner: Runner; users: number }>();

/** Returns a counted reference to a runner. All targets of a process share one lease, which ends with the last. */
export function shareRunner(spec: RunnerSpec, context: BuildContext): { runner: Runner } & AsyncDisposable {
  const entry = shared.get(spec.name) ?? { runner: new Runner(spec, context), users: 0 };
  shared.set(spec.name, entry);
  entry.users++;
  return {
    runner: entry.runner,
    async [Symbol.asyncDispose](): Promise<void> {
      if (--entry.users > 0) return;
      shared.delete(spec.name);
      await entry.runner[Symbol.asyncDispose]();
    },
  };
}
