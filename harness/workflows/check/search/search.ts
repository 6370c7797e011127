import { counted } from '../../../base/counted.js';
import { readJson, writeJson } from '../../../build/cache/json-file.js';
import type { FindingResult } from '../../../results/results.js';
import type { StepContext } from '../../../run/engine/action.js';
import { CodeMap } from '../../../run/probe/code-map.js';
import { betweenMarks, command, openProbe, takeEvents } from '../../../run/probe/commands.js';
import { defectsOf, endedInWait, isPinning } from '../defects.js';
import { type ProbeRun, unrepeated } from '../prober.js';
import { callKey, type ProbeCall } from '../probes/calls.js';
import type { Barred, ProbedModule } from '../probes/probe.js';
import { confirm, programProbe } from './confirm.js';
import { Corpus } from './corpus.js';
import { requestsIn, wordsIn } from './dictionary.js';
import { frameOf, GuestCalls } from './guest-calls.js';
import { examinePinning } from './pinning.js';
import { completed, type Program } from './program.js';
import { Random } from './random.js';
import type { Searched } from './searched.js';
import { mostNodes, seedsOf } from './seeds.js';

export const searchName = 'search for inputs';

const batchSize = 32;
/** The module is loaded again after this many programs, which bounds what a replay needs. */
const programsPerLoad = 512;
/** Each restart costs a kernel, and a replay of what caused it. */
const mostRestarts = 8;

class Search {
  /** The programs since the module was loaded, and those of the batch that is running. */
  earlier: Program[] = [];
  last: Program[] = [];
  readonly reported: Set<string>;
  /** The time spent in batches. */
  elapsedMs = 0;
  readonly #edges = new Set<string>();

  constructor(
    private readonly module: ProbedModule,
    readonly corpus: Corpus,
    private readonly onProgress: (runs: number) => void,
  ) {
    this.reported = new Set(module.standing.map(({ title }) => title));
  }

  /** The search also ends once it has long found nothing new, which is soon for a small module. */
  get isDone(): boolean {
    const { runs, lastKept, hasLeads, calls } = this.corpus;
    const { runs: budget } = this.module.effort;
    return (
      runs >= budget || (!hasLeads && (calls.length === 0 || runs - lastKept > budget / 5 + 10 * this.#edges.size))
    );
  }

  /** After any report but that of a known leak, the kernel may be corrupt. */
  #mustStop(guest: GuestCalls): boolean {
    const reports = guest.newReports();
    const isKnown = reports.every(({ kind, title }) => kind === 'leak' && this.reported.has(title));
    for (const { title } of reports) this.reported.add(title);
    return !isKnown;
  }

  /** Returns false, and learns nothing, if the kernel reported something. */
  async #runBatch(guest: GuestCalls, map: CodeMap): Promise<boolean> {
    const started = performance.now();
    const { programs, study } = this.corpus.next(batchSize);
    const whole = programs.map(completed);
    this.earlier.push(...this.last);
    this.last = programs;
    const mark = frameOf(command('mark', Number(study)));
    const frames = whole.flat().flatMap((call) => [guest.frame(call), mark]);
    const replies = await guest.run([mark, ...frames], { withData: study });
    const events = await takeEvents(guest.context.session.agent);
    this.module.coverage.add(events, map);
    if (this.#mustStop(guest)) return false;
    const outcomes = betweenMarks(events).map((own, index) => {
      const known = this.#edges.size;
      for (const { type, detail, site, a } of own)
        if (type === 'edge' && detail) this.#edges.add(`${map.nameOf(Number(a))} ${map.nameOf(site)}`);
      const reply = replies[2 * index - 1] as (typeof replies)[number];
      return { reply, events: own, work: Number(own.at(-1)?.a), isNew: this.#edges.size > known };
    });
    outcomes.shift();
    for (const [index, program] of programs.entries())
      this.corpus.learn(program, outcomes.splice(0, whole[index]?.length), study);
    this.elapsedMs += performance.now() - started;
    this.onProgress(this.corpus.runs);
    return true;
  }

  /** Runs programs on one kernel. Returns true if it stopped because the kernel reported something new. */
  async drive(context: StepContext): Promise<boolean> {
    const { agent, modules } = context.session;
    const guest = new GuestCalls(context, this.module);
    const map = await CodeMap.of(modules.symbols);
    await openProbe(agent, context.worker);
    guest.newReports();
    for (;;) {
      [this.earlier, this.last] = [[], []];
      while (!this.isDone && (this.earlier.length < programsPerLoad || !this.module.reloads)) {
        if (!(await this.#runBatch(guest, map))) return true;
        this.earlier = this.earlier.slice(-programsPerLoad);
      }
      if (!this.module.reloads) return false;
      [this.earlier, this.last] = [[...this.earlier, ...this.last], []];
      const unloaded = await guest.unload();
      this.module.coverage.add(await takeEvents(agent), map);
      if (this.#mustStop(guest) || !unloaded) return true;
      if (this.isDone) return false;
      if (!(await guest.load())) return true;
    }
  }
}

/** The calls to avoid from now on. If a defect shows only later, as at a close or the unload, the last call is blamed. */
function culpritsOf(run: ProbeRun): ProbeCall[] {
  const lastStep = ({ step }: FindingResult): number | undefined => (typeof step === 'number' ? step : undefined);
  // A leak disturbs nothing, and the search passes over one that it knows.
  const harmful = defectsOf(run).filter((it) => it.kind !== 'leak' || isPinning(it));
  if (run.stoppedAt && endedInWait(run)) return [run.stoppedAt];
  return harmful.flatMap((defect) => {
    const calls = run.probe.calls.slice(0, lastStep(defect));
    return calls.findLast(({ role }) => role === 'harsh') ?? calls.findLast(({ verb }) => verb === 'open') ?? [];
  });
}

/** Searches for inputs that reach new code of a module, and replays each report that they cause. */
export async function searchModule(module: ProbedModule, known: Barred): Promise<Searched> {
  const { built, context, effort, seed } = module;
  const requests = (await Promise.all((await module.dependencyFiles()).map(requestsIn))).flat();
  const seeds = seedsOf(module, requests);
  const file = context.cache.note('programs', built.sourceDir, built.name, seeds);
  const cached = (seed === undefined && readJson<Program[]>(file)) || [];
  const barred = new Set(known);
  const corpus = new Corpus(
    [...cached, ...seeds],
    await wordsIn(built.file),
    new Random(seed ?? cached.length),
    barred,
  );

  using task = context.progress.task(`searching for inputs of ${module.name}`, 'programs');
  const search = new Search(module, corpus, (runs) => task.advance(Math.floor(runs), effort.runs));
  const result: Searched = {
    programs: [],
    calls: [],
    allocating: [],
    confirmed: [],
    reported: search.reported,
    notes: [],
    complete: true,
  };
  for (let restarts = 0, stopped = true; stopped; restarts++) {
    const run = await module.run(programProbe(searchName, module, [], { leaks: 'off', leftovers: false }), {
      instrumentation: 'coverage',
      async drive(step) {
        stopped = await search.drive(step);
      },
    });
    const { status, message = '' } = run.finished.result;
    if (status === 'skip') return { ...result, skipped: message };
    if (!stopped) break;
    const shown = new Set(result.confirmed.flatMap(defectsOf).map(({ title }) => title));
    const replay = await confirm(searchName, module, search, shown);
    if (replay) {
      const { run: fewest, advice } = await examinePinning(replay, module);
      if (advice) result.notes.push(advice);
      else result.confirmed.push(fewest);
      for (const call of culpritsOf(fewest)) corpus.bar(callKey(call));
      corpus.retry(search.last);
    } else if (!run.finished.result.findings.some(({ title }) => shown.has(title)))
      result.notes.push(...unrepeated(run));
    result.complete = restarts < mostRestarts;
    if (search.isDone || !result.complete) break;
  }

  Object.assign(result, {
    programs: corpus.programs,
    calls: corpus.calls,
    allocating: [...corpus.allocating.values()],
  });
  module.coverage.hasBarredCalls = barred.size > 0;
  if (seed === undefined) writeJson(file, result.programs);
  const left = module.nodes.length + module.ports.length - mostNodes;
  const rate = Math.round((corpus.executed * 1000) / search.elapsedMs) || 0;
  result.notes.push(
    {
      code: 'searched',
      text:
        corpus.executed === 0
          ? 'the module has no node, file system, netlink family or port to search'
          : `ran ${counted(corpus.executed, 'program')}, ${rate} a second, and kept ${result.programs.length}`,
    },
    ...(left > 0 ? [`${counted(left, 'node')} after the first ${mostNodes} got only the fixed probes`] : []),
  );
  return result;
}
