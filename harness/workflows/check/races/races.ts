import { counted } from '../../../base/counted.js';
import { adviceLabel, type Note } from '../../../results/notes.js';
import type { CodeMap } from '../../../run/probe/code-map.js';
import { defectsOf } from '../defects.js';
import { asPassed, type ProbeRun, unrepeated } from '../prober.js';
import { interleaved } from '../probes/calls.js';
import type { Barred, ProbedModule } from '../probes/probe.js';
import { programProbe } from '../search/confirm.js';
import { readable } from '../search/program.js';
import { PairSearch, type PairState } from './pair-search.js';
import { candidates } from './pairs.js';
import type { Raced } from './raced.js';
import { Racer } from './racer.js';

export const pairsName = 'race pairs of calls';

const [mostRestarts, mostReplays, mostAdvice, schedulesToRepeat] = [12, 3, 5, 60];

/** Searches a pair as an ordinary test. A fresh module may need a call that, on the used one, had been made long ago. */
async function confirm(module: ProbedModule, { pair, contest }: PairState): Promise<ProbeRun | undefined> {
  for (const { before, calls, after } of [...new Set([pair, ...contest.warmed, ...contest.plain])].slice(
    0,
    mostReplays,
  )) {
    const [a, b] = calls.map((call) => [readable(call)]);
    const race = interleaved({ a: a ?? [], b: b ?? [] }, schedulesToRepeat);
    const run = await module.run(programProbe(pairsName, module, [...before.map(readable), race, ...after]), {
      urgent: true,
    });
    if (defectsOf(run).length > 0) return run;
  }
  return undefined;
}

async function adviceOn({ dataRaces, barred }: PairSearch, map: CodeMap): Promise<Note[]> {
  const harmless = [...dataRaces.values()].filter(({ keys }) => !keys.some((key) => barred.has(key)));
  const lines = await map.linesOf(harmless.flatMap(({ sites }) => sites));
  const texts = new Map<string, string>();
  for (const { sites, variable } of harmless) {
    const places = [...new Set(sites.map((site) => lines.get(site)).map((it) => it && `${it.file}:${it.line}`))].sort();
    const text = `data race${variable ? ` on ${variable}` : ''}: two threads can be at ${places.join(' and ')} at once`;
    if (!places.includes(undefined) && !texts.has(variable ?? text)) texts.set(variable ?? text, text);
  }
  return [...texts.values()].slice(0, mostAdvice).map((text) => ({ code: 'advice', text: adviceLabel + text }));
}

/** Searches the schedules of the calls that touch the same memory, and repeats each harmful one as an ordinary test. */
export async function racePairs(module: ProbedModule, barred: Barred): Promise<Raced> {
  const { skipped, programs, calls, reported } = await module.searched(barred);
  const chosen = candidates([...calls, ...programs]);
  if (skipped || chosen.length === 0) return { result: skipped && 'there was no search for inputs', calls: [] };
  const search = new PairSearch(chosen, module.effort, new Set(reported), module.reloads);
  using _task = module.context.progress.task(`searching for races in ${module.name}`);
  const [confirmed, notes]: [ProbeRun[], Note[]] = [[], []];
  let map: CodeMap | undefined;
  for (let restarts = 0; ; restarts++) {
    let stopped = true;
    const run = await module.run(programProbe(pairsName, module, [], { leaks: 'off', leftovers: false }), {
      instrumentation: 'accesses',
      drive: (context) =>
        Racer.use(context, module, async (racer) => {
          map = racer.map;
          stopped = await search.drive(racer);
        }),
    });
    if (run.finished.result.status === 'skip') return { result: run.finished.result.message, calls: [] };
    const { current } = search;
    const replay = stopped && current ? await confirm(module, current) : undefined;
    const doubts = stopped && !replay ? unrepeated(run) : [];
    if (replay) confirmed.push(replay);
    notes.push(...doubts);
    for (const key of replay || doubts.length > 0 ? (current?.contest.keys ?? []) : []) search.barred.add(key);
    if (stopped && current && restarts < mostRestarts) continue;

    const { schedules, pairs, quick, isPartial } = search;
    const rate = Math.round((quick.schedules * 1000) / quick.ms) || 0;
    const text = `ran ${counted(schedules, 'schedule')} of ${counted(pairs, 'pair')}, ${rate} a second, which is ${isPartial || stopped ? 'not all' : 'all with up to two switches'}`;
    const isIdle = pairs === 0 && !isPartial && !stopped;
    notes.push(
      { code: 'scheduled', text: isIdle ? 'no two calls were seen to conflict' : text },
      ...(map ? await adviceOn(search, map) : []),
    );
    return { result: { runs: [asPassed(run), ...confirmed], complete: !stopped, notes }, calls: search.calls ?? [] };
  }
}
