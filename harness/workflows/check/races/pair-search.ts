import { type Schedule, ScheduleSearch } from '../../../run/explore/schedules.js';
import { type Access, conflict, isCall, siteKey, type Trace } from '../../../run/probe/trace.js';
import type { Effort } from '../effort.js';
import type { Program } from '../search/program.js';
import { type Contest, contestsOf, distinct, lastOf, type Pair, pairOf, type TracedCall } from './pairs.js';
import type { Racer } from './racer.js';

/** The search of one pair's schedules. */
export interface PairState {
  contest: Contest;
  pair: Pair;
  search: ScheduleSearch;
  /** Whether the two calls touch the same memory without a common lock. */
  isUnlocked?: boolean;
}

/** Two accesses that were seen to overlap, of which one is a write and one is neither atomic nor volatile. */
export interface DataRace {
  keys: string[];
  sites: string[];
  variable?: string;
}

/** Ends the work on a kernel that has reported something. */
class Reported extends Error {}

const [perBatch, soloBatch, largestBatch] = [8, 16, 48];
const alone: Schedule = { first: 0, switches: [] };
const lockRoles = ['lock', 'spin', 'readSpin', 'unlock', 'other'];

/** The accesses of the other thread, during the first pause, that race with the access at which the pause began. */
function overlapsIn({ accesses, switches }: Trace): Access[][] {
  const { index = accesses.length, actor } = switches.find(({ planned }) => planned) ?? {};
  const end = accesses.findIndex((access, at) => at >= index && access.actor === actor);
  const paused = accesses[end];
  if (!paused || isCall(paused)) return [];
  const racing = accesses.slice(index, end).filter((it) => !isCall(it) && conflict(paused, it));
  return racing.map((it) => [paused, it]).filter((both) => both.some(({ role }) => role === 'plain'));
}

/** Searches the schedules of all pairs, in rounds, so that each gets a share of the effort. It outlives a kernel. */
export class PairSearch {
  calls?: TracedCall[];
  /** The pair whose schedules ran last. */
  current?: PairState;
  readonly dataRaces = new Map<string, DataRace>();
  /** The `callKey` of the calls that are known to race harmfully. */
  readonly barred = new Set<string>();
  schedules = 0;
  /** The schedules that ran back to back, and their time. */
  readonly quick = { schedules: 0, ms: 0 };
  /** Whether the effort ran out before the schedules did. */
  isPartial = false;
  #untried: PairState[] = [];
  #open: PairState[] = [];
  #afresh: PairState[] = [];
  #reloads = 0;
  /** A leak shows only at the unload. Once one has, the module is unloaded after each pair to find its cause. */
  #isTracingLeak = false;
  readonly #signatures = new Set<string>();

  constructor(
    private readonly programs: Program[],
    private readonly effort: Effort,
    /** The titles of leaks that need no race. It grows. */
    private readonly knownLeaks: Set<string>,
    private readonly unloads: boolean,
  ) {}

  get pairs(): number {
    return this.#signatures.size;
  }

  /** Goes on with the search. Returns true if it stopped because the kernel reported something. */
  async drive(racer: Racer): Promise<boolean> {
    try {
      racer.guest.newReports();
      this.current = undefined;
      if (!this.calls) await this.#traceAlone(racer);
      await this.#searchWarm(racer);
      if (this.unloads && (await this.#leaks(racer)).length > 0 && !this.#isTracingLeak) {
        this.#isTracingLeak = true;
        this.#open = this.#afresh.map((state) => ({ ...state, search: new ScheduleSearch() }));
        await this.#searchWarm(racer, 2 * this.effort.schedules);
      }
      if (this.unloads) await this.#searchAfresh(racer);
      return false;
    } catch (error) {
      if (error instanceof Reported) return true;
      throw error;
    }
  }

  /** Reloads the module, and returns the titles of new leaks. */
  async #leaks({ guest }: Racer): Promise<string[]> {
    const unloaded = await guest.unload();
    const reports = guest.newReports();
    if (!unloaded || reports.some(({ kind }) => kind !== 'leak') || !(await guest.load())) throw new Reported();
    return reports.map(({ title }) => title).filter((title) => !this.knownLeaks.has(title));
  }

  async #stopAtLeak(racer: Racer): Promise<void> {
    const titles = await this.#leaks(racer);
    for (const title of titles) this.knownLeaks.add(title);
    if (titles.length > 0) throw new Reported();
  }

  /** Runs all calls twice, which shows the code that runs only once. */
  async #traceAlone(racer: Racer): Promise<void> {
    this.calls = [];
    const runs = this.programs.map((program) => ({
      pair: pairOf(program.slice(0, -1), lastOf(program)) as Pair,
      schedule: alone,
    }));
    const twice = [...runs, ...runs];
    const traces: Trace[] = [];
    for (let at = 0; at < twice.length; at += soloBatch)
      traces.push(...(await racer.run(twice.slice(at, at + soloBatch))));
    if (racer.guest.newReports().length > 0) throw new Reported();
    const repeated = new Set(traces.slice(runs.length).flatMap(({ accesses }) => accesses.map(({ site }) => site)));
    const traced = this.programs.flatMap((program, index) =>
      [traces[index], traces[runs.length + index]].map((trace) => ({
        program,
        trace: trace as Trace,
        once: trace?.accesses.some(({ site }) => !repeated.has(site)) ?? false,
      })),
    );
    this.calls = distinct(traced);
    const contests = contestsOf(this.calls);
    const states = (contest: Contest, pairs: Pair[]): PairState[] =>
      pairs.map((pair) => ({ contest, pair, search: new ScheduleSearch() }));
    this.#untried = contests.flatMap((it) => states(it, [...it.plain, ...it.warmed]));
    this.#afresh = contests.filter(({ once }) => once).flatMap((it) => states(it, it.plain));
  }

  #isBarred({ contest }: PairState): boolean {
    return contest.keys.some((key) => this.barred.has(key));
  }

  /** Runs the next schedules of a pair. Returns false if it has no more. */
  async #advance(racer: Racer, state: PairState, most: number): Promise<boolean> {
    const { pair, search, contest } = state;
    const schedules = this.#isBarred(state) ? [] : search.next(most);
    if (schedules.length === 0) return false;
    this.current = state;
    this.schedules += schedules.length;
    const traces = await racer.run(schedules.map((schedule) => ({ pair, schedule })));
    if (racer.guest.newReports().length > 0) throw new Reported();
    for (const [index, trace] of traces.entries()) {
      search.learn(schedules[index] as Schedule, trace);
      state.isUnlocked ||= trace.accesses.some((it) => !lockRoles.includes(it.role) && search.shared.has(siteKey(it)));
      for (const both of overlapsIn(trace)) {
        const sites = both.map(({ site }) => site).sort();
        this.dataRaces.set(`${sites}`, { keys: contest.keys, sites, variable: both[0]?.variable });
      }
    }
    return true;
  }

  async #searchWarm(racer: Racer, budget = this.effort.schedules): Promise<void> {
    const [started, before] = [performance.now(), this.schedules];
    // The two orders without a switch show which accesses conflict. Pairs that agree in those are searched once.
    while (this.#untried.length > 0 && this.schedules < budget / 2) {
      const state = this.#untried.shift() as PairState;
      await this.#advance(racer, state, 2);
      const signature = [...state.search.shared].sort().join();
      if (signature === '' || this.#signatures.has(signature)) continue;
      this.#signatures.add(signature);
      this.#open.push(state);
      if (state.isUnlocked) this.#afresh.push({ ...state, search: new ScheduleSearch() });
    }
    while (this.#open.length > 0 && this.schedules < budget) {
      const state = this.#open.shift() as PairState;
      // A batch has a fixed cost, so it is as large as leaves every pair several turns.
      const share = Math.floor((budget - this.schedules) / (3 * (this.#open.length + 1)));
      if (!(await this.#advance(racer, state, Math.min(Math.max(share, perBatch), largestBatch)))) continue;
      this.#open.push(state);
      if (this.#isTracingLeak) await this.#stopAtLeak(racer);
    }
    this.isPartial ||= this.#untried.length + this.#open.length > 0;
    if (this.#isTracingLeak) return;
    this.quick.schedules += this.schedules - before;
    this.quick.ms += performance.now() - started;
  }

  /** What happens only once after a load, such as a lazy allocation, needs a load for each schedule. */
  async #searchAfresh(racer: Racer): Promise<void> {
    while (this.#afresh.length > 0 && this.#reloads < this.effort.reloads) {
      const state = this.#afresh.shift() as PairState;
      let isOpen = true;
      for (let count = 0; count < perBatch && isOpen; count++) {
        isOpen = await this.#advance(racer, state, 1);
        if (!isOpen) break;
        this.#reloads++;
        await this.#stopAtLeak(racer);
      }
      if (isOpen) this.#afresh.push(state);
    }
    this.isPartial ||= this.#afresh.length > 0;
  }
}
