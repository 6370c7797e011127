import { EnvironmentError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { checkHost, findBusybox } from '../../host/checks.js';
import { within } from '../../host/deadline.js';
import { hostStretch } from '../../host/load.js';
import { type Scratch, socketFolder } from '../../host/scratch.js';
import type { RunnerSpec } from '../../spec/project/runners.js';
import type { Condition } from '../target.js';
import { arrive, depart, takeDown } from './boot/kexec.js';
import { RunnerConsole } from './console.js';
import { obstaclesOf } from './fitness.js';
import type { LeasedBoot } from './leased-boot.js';
import { Lease } from './ssh/lease.js';
import { Link } from './ssh/link.js';
import { type RunnerFacts, survey } from './ssh/runner-facts.js';
import { awaitReturn, whenFree } from './ssh/runner-state.js';

/** Which boot a test wants. */
export interface BootWish {
  kernel: Kernel;
  cmdline: string;
  /** Only tests that have this in common share a boot, or its failure. */
  bench: object;
  /** Of a test that is timed. It never runs twice in one boot, since comparisons take the boot as their unit. */
  once?: object;
}

/** How long a machine that may be dead gets to take its leave, and a keeper to tidy up. */
const farewellMs = 5000;
const tidyMs = 30_000;

/** One machine, and which kernel it is running for whom. Whoever calls its methods must have the `turn`. */
export class Runner implements AsyncDisposable {
  #survey?: Promise<RunnerFacts>;
  #folder?: Promise<Scratch>;
  #stay?: LeasedBoot;
  #serving?: { wish: BootWish; timed: Set<object> };
  /** Where the log of the runner's own kernel stood when a lease of it was last given up. */
  #lastRead?: Pick<LeasedBoot, 'own' | 'nextRecord'>;
  #turn: Promise<unknown> = Promise.resolve();
  /** Settles when the runner is its own again. If that fails, so does all that follows. */
  #returned: Promise<void> = Promise.resolve();
  #harmedForGood = false;
  readonly #failedBoots = new WeakMap<object, Map<string, unknown>>();

  constructor(
    readonly spec: RunnerSpec,
    private readonly context: BuildContext,
  ) {}

  /** What it is, asked once. It fails if the runner cannot be reached, or cannot serve. It needs no turn. */
  survey(): Promise<RunnerFacts> {
    this.#survey ??= whenFree(this.spec, this.context, () => survey(Link.to(this.spec), this.context.signal)).then(
      (found) => {
        const obstacles = obstaclesOf(this.spec, found);
        if (obstacles.length === 0) return found;
        throw new EnvironmentError(`the runner ${this.spec.name} cannot be used: ${obstacles.join('\n')}`);
      },
    );
    return this.#survey;
  }

  /** Waits until nothing else in this process uses it. */
  async turn(): Promise<Disposable> {
    const before = this.#turn;
    let done = (): void => {};
    this.#turn = new Promise<void>((resolve) => {
      done = resolve;
    });
    await before;
    return { [Symbol.dispose]: done };
  }

  /** A private folder on the host, which goes when this does. */
  async folder(): Promise<string> {
    this.#folder ??= socketFolder();
    return (await this.#folder).path;
  }

  /** The runner on its own kernel, leased. */
  async asItIs(): Promise<LeasedBoot> {
    if (this.#stay?.booted || this.#stay?.lease.over) this.leave('unknown');
    if (this.#stay) return this.#stay;
    const { spec, context } = this;
    const { signal } = context;
    await this.survey();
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
      const own = await survey(lease.link, signal);
      const nextRecord = this.#lastRead?.own.boot === own.boot ? this.#lastRead.nextRecord : undefined;
      this.#stay = { lease, own, nextRecord, console: new RunnerConsole(spec) };
      return this.#stay;
    } catch (error) {
      await lease.end(farewellMs);
      throw error;
    }
  }

  /** The runner on a kernel under test. Every boot starts from its own kernel, so that all start alike. */
  async booted(wish: BootWish): Promise<LeasedBoot> {
    const nameOf = ({ kernel, cmdline }: BootWish): string => `${kernel.id} ${cmdline}`;
    const failed = this.#failedBoots.get(wish.bench) ?? new Map<string, unknown>();
    this.#failedBoots.set(wish.bench, failed);
    if (failed.has(nameOf(wish))) throw failed.get(nameOf(wish));
    const { wish: served, timed } = this.#serving ?? {};
    const fits =
      served?.bench === wish.bench && nameOf(served) === nameOf(wish) && !(wish.once && timed?.has(wish.once));
    if (!fits || !this.#stay || this.#stay.lease.over) {
      this.#stay = await this.#boot(wish, (error) => failed.set(nameOf(wish), error));
      this.#serving = { wish, timed: new Set() };
    }
    if (wish.once) this.#serving?.timed.add(wish.once);
    return this.#stay;
  }

  /** Gives up the boot that is in use. The runner comes back meanwhile, and the next use waits for that. */
  leave(condition: Condition): void {
    const stay = this.#stay;
    [this.#stay, this.#serving] = [undefined, undefined];
    if (!stay) return;
    if (!stay.booted) this.#lastRead = stay;
    this.#whileReturning(this.#giveBack(stay, condition));
  }

  /** It fails if the runner does not come back. After an interruption that is not waited for: it does so by itself. */
  async [Symbol.asyncDispose](): Promise<void> {
    await using _folder = await this.#folder;
    this.leave('clean');
    await this.#returned.catch((error) => {
      if (!this.context.signal.aborted) throw error;
    });
  }

  async #boot(wish: BootWish, onFailure: (error: unknown) => void): Promise<LeasedBoot> {
    const { spec, context } = this;
    const from = await this.asItIs();
    const folder = await this.folder();
    using _task = context.progress.task(`booting ${wish.kernel.release} on ${spec.name}`);
    const departure = await depart(from, wish, folder, context);
    this.#stay = undefined;
    try {
      return await arrive(from, departure, folder, context);
    } catch (error) {
      onFailure(error);
      from.console[Symbol.dispose]();
      this.#whileReturning(awaitReturn(spec, [from.own.boot, departure.image.tag], context));
      throw error;
    } finally {
      // Only now: the end of a login may kill what it started.
      await from.lease.end(0);
    }
  }

  async #giveBack(stay: LeasedBoot, condition: Condition): Promise<void> {
    const { lease, own, booted } = stay;
    stay.console[Symbol.dispose]();
    const reboots = booted !== undefined || (condition === 'harmed' && !own.ownMachine);
    this.#harmedForGood = condition === 'harmed' && !reboots;
    if (reboots && !booted) {
      this.context.progress.note(`rebooting ${this.spec.name}, since a test has harmed its kernel`);
      lease.forceRebootSoon();
      // If it is dead, `panic` or the reset brings it back.
      await within(
        tidyMs,
        takeDown(stay).catch(() => {}),
      );
      await within(this.context.signal.aborted ? 0 : farewellMs, lease.lost);
    }
    const lost = lease.over;
    const answered = await lease.end(reboots ? farewellMs * hostStretch() : tidyMs);
    if (reboots) await awaitReturn(this.spec, [own.boot, booted?.tag ?? ''], this.context);
    else if ((lost || !answered) && !own.ownMachine) await awaitReturn(this.spec, [], this.context);
  }

  #whileReturning(work: Promise<void>): void {
    this.#returned = work;
    work.catch(() => {});
  }
}

const shared = new Map<string, { runner: Runner; users: number }>();

/** A share in a runner. All benches of a process use one lease, which ends with the last share. */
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
