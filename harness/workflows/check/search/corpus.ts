import type { Reply } from '../../../agent/connection.js';
import { errnos } from '../../../agent/errno.js';
import type { ProbeEvent } from '../../../run/probe/commands.js';
import { callKey } from '../probes/calls.js';
import { type Handle, handlesOf, takingHandle } from './handles.js';
import { comparisonsIn, hintsFor, textsIn } from './hints.js';
import { type Material, mutate } from './mutate.js';
import { type Call, normalized, type Program, withOpens } from './program.js';
import type { Random } from './random.js';
import { callsOn } from './seeds.js';

/** What one call of a program did. `work` counts the module's basic blocks, and `isNew` says that an edge was new. */
export interface CallOutcome {
  reply: Reply;
  events: ProbeEvent[];
  work: number;
  isNew: boolean;
}

/** About as many basic blocks as the module runs while a simple program makes its system calls. */
const workPerRun = 2000;
/** A slower program would make every replay slow. */
const mostWorkKept = 300_000;
/** How many runs the kernel's own part of a call is worth. */
const verbCosts: Record<string, number> = { fork: 15, mount: 10, umount: 10, connect: 2 };
const interruptedCost = 20;
const [mostVariants, mostNumbers, mostHintsAtOnce, mostUses] = [12, 512, 400, 12];

/**
 * Decides which programs to run, and keeps those that reach new code. It depends only on its seed and on the outcomes,
 * and never on the time.
 */
export class Corpus implements Material {
  programs: Program[] = [];
  calls: Program[] = [];
  readonly handles: Handle[] = [];
  readonly numbers: bigint[] = [];
  /** For each place at which the module allocates, a program that gets there. */
  readonly allocating = new Map<number, Program>();
  /** The programs that ran, and their cost, in which a slow program counts as several. */
  executed = 0;
  runs = 0;
  /** The value of `runs` when a program was last kept. */
  lastKept = 0;
  /** Programs to run with their operands recorded, and programs that hints made. */
  readonly #toStudy: Program[];
  readonly #toTry: Program[] = [];
  /** Writes that the kernel takes for the module, as to a parameter. Only a later call shows their effect. */
  readonly #settings: Program[] = [];
  readonly #hinted = new WeakSet<Call>();
  readonly #seen = new Set<string>();
  readonly #variants = new Map<string, number>();

  constructor(
    seeds: Program[],
    readonly words: Buffer[],
    private readonly random: Random,
    /** The `callKey` of each call to avoid. */
    private readonly barred: Set<string>,
  ) {
    this.#toStudy = [...seeds];
  }

  /** Avoids a call from now on. */
  bar(key: string): void {
    this.barred.add(key);
    const isClear = (program: Program): boolean => !program.some((call) => callKey(call) === key);
    this.programs = this.programs.filter(isClear);
    this.calls = this.calls.filter(isClear);
    for (const [site, program] of this.allocating) if (!isClear(program)) this.allocating.delete(site);
  }

  #allowed(program: Program): Program {
    return normalized(program.filter((call) => !this.barred.has(callKey(call))));
  }

  /** The next programs. There are none if no call reaches the module. */
  next(most: number): { programs: Program[]; study: boolean } {
    if (this.#toStudy.length === 0) this.#useSettings();
    const study = this.#toStudy.length > 0;
    const programs = study ? this.#toStudy.splice(0, most) : this.#toTry.splice(0, most - most / 4);
    while (!study && this.calls.length > 0 && programs.length < most) programs.push(mutate(this, this.random));
    return { programs: programs.map((program) => this.#allowed(program)).filter(({ length }) => length > 0), study };
  }

  #useSettings(): void {
    const uses = [...new Map(this.calls.map((it) => [callKey(it.at(-1) as Call), it])).values()].slice(0, mostUses);
    for (const setting of this.#settings.splice(0)) {
      if (uses.length > 0) this.calls.push(setting);
      this.#toStudy.push(...uses.map((use) => [...setting, ...use]));
    }
  }

  /** Queues programs again whose outcomes were lost. */
  retry(programs: Program[]): void {
    this.#toStudy.unshift(...programs);
  }

  /** Whether some programs have not run yet that were made on purpose. */
  get hasLeads(): boolean {
    return this.#toStudy.length + this.#toTry.length + this.#settings.length > 0;
  }

  #isFirst(key: string): boolean {
    return !this.#seen.has(key) && !!this.#seen.add(key);
  }

  /** `outcomes` also has the calls that completed the program. */
  learn(program: Program, outcomes: CallOutcome[], studied: boolean): void {
    const work = outcomes.reduce((sum, it) => sum + it.work, 0);
    const waits = outcomes.filter(({ reply }) => reply.errno === errnos.EINTR).length;
    this.executed++;
    this.runs += program.reduce(
      (sum, { verb }) => sum + (verbCosts[verb] ?? 0),
      1 + work / workPerRun + waits * interruptedCost,
    );
    if (work > mostWorkKept) return;
    const last = outcomes.findLastIndex(({ isNew }) => isNew);
    if (last >= 0) {
      const kept = program.slice(0, last + 1);
      this.programs.push(kept);
      this.lastKept = this.runs;
      if (!studied) this.#toStudy.push(kept);
    }
    for (const [index, call] of program.entries()) {
      const outcome = outcomes[index] as CallOutcome;
      // A value that the module accepts may change its state without reaching new code.
      const isAccepted = this.#hinted.delete(call) && outcome.reply.errno === 0 && outcome.work > 0;
      const variants = this.#variants.get(callKey(call)) ?? 0;
      if ((outcome.isNew && outcome.reply.errno !== errnos.EINTR) || (isAccepted && variants < mostVariants)) {
        this.#variants.set(callKey(call), variants + 1);
        this.calls.push(withOpens(program, index));
      }
      const isSetting = studied && call.verb === 'write' && outcome.work === 0 && outcome.reply.errno === 0;
      if (isSetting && /^\/(sys|proc)\//.test(`${call.node}`) && this.#isFirst(`setting ${call.node}`))
        this.#settings.push(withOpens(program, index));
      if (studied && outcome.work > 0) this.#study(program, index, outcome);
    }
  }

  #study(program: Program, index: number, { events, reply }: CallOutcome): void {
    const call = program[index] as Call;
    for (const { wanted } of comparisonsIn(events))
      if (this.numbers.length < mostNumbers && this.#isFirst(`number ${wanted}`)) this.numbers.push(wanted);
    for (const { type, site } of events)
      if (type === 'allocation' && !this.allocating.has(site)) this.allocating.set(site, program.slice(0, index + 1));
    for (const word of textsIn(events).flat()) if (this.#isFirst(`word ${word}`)) this.words.push(word);

    // A value that one call stores may be compared by a later one.
    const earlier = program.findLastIndex((it, at) => at < index && it.role === 'harsh');
    for (const at of earlier < 0 ? [index] : [index, earlier]) {
      const changing = program[at] as Call;
      const fresh = hintsFor(changing, events).filter(({ key }) =>
        this.#isFirst(
          `${key.startsWith('request') ? changing.node : callKey(changing)} ${changing.fd?.startsWith('result')} ${key}`,
        ),
      );
      for (const variant of fresh.flatMap(({ calls }) => calls).slice(0, mostHintsAtOnce)) {
        if (!variant) continue;
        this.#hinted.add(variant);
        this.#toTry.push([...program.slice(0, index + 1).with(at, variant), ...this.#readsAfter(variant)]);
      }
    }
    if (call.verb === 'ioctl') this.#followHandles(withOpens(program, index), reply);
  }

  /** What is written to one file often shows only in another. */
  #readsAfter({ verb, node }: Call): Program {
    const reads = this.calls.filter((calls) => calls.at(-1)?.verb === 'read' && calls.at(-1)?.node !== node);
    const each = [...new Map(reads.map((calls) => [calls.at(-1)?.node, calls])).values()];
    if (verb !== 'write') return [];
    return (each.length > 4 ? [0, 1, 2, 3].map(() => this.random.pick(each)) : each).flat();
  }

  /** Tries each value that an ioctl returns in each other ioctl, and a result also as a descriptor. */
  #followHandles(program: Program, reply: Reply): void {
    const nameOf = ({ program: calls, source }: Handle): string =>
      `${callKey(calls.at(-1) as Call)} ${source.at} ${source.size}`;
    for (const handle of handlesOf(program, reply).filter((it) => this.#isFirst(`handle ${nameOf(it)}`))) {
      this.handles.push(handle);
      if (handle.source.at === undefined && reply.ret > 2n)
        for (const calls of callsOn(handle.source.from, program.at(-1)?.node))
          this.#toStudy.push([...handle.program, ...calls]);
    }
    const call = program.at(-1) as Call;
    const takers = [program, ...this.calls.filter((calls) => calls.at(-1)?.verb === 'ioctl')];
    for (const handle of this.handles.slice(0, 16)) {
      for (const calls of takers) {
        const taker = calls.at(-1) as Call;
        if (
          taker.node !== call.node ||
          !this.#isFirst(`${nameOf(handle)} ${callKey(taker)} ${taker.value.hex === undefined}`)
        )
          continue;
        // The second call may use a handle that the first has freed.
        for (const variant of takingHandle(taker, handle))
          this.#toTry.push([...handle.program, ...calls.slice(0, -1), variant, variant]);
      }
    }
  }
}
