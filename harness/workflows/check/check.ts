import { basename, join, relative } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import type { Results } from '../../results/results.js';
import type { OwnFiles } from '../../results/store/own-files.js';
import { tester } from '../../run/engine/tester.js';
import type { TestEnvironment } from '../../run/plan/prepare.js';
import { deal, type Selection } from '../../run/plan/select.js';
import type { FindingRule } from '../../spec/suite/finding-rules.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import { suggest } from '../../spec/yaml/problems.js';
import { pause } from './calls.js';
import { withDependencies } from './folders.js';
import { type Candidate, startProbes } from './plan.js';
import { Pool } from './pool.js';
import { type Outcome, Prober, type Workshop } from './prober.js';
import { suiteText } from './suite-text.js';
import { type Entry, Verdicts } from './verdicts.js';

export interface CheckRequest extends Selection {
  folders: string[];
  /** None for a finished kernel, which is what it is. */
  profile?: string;
  params: ModuleParams;
  baseline: FindingRule[];
  /** Where the probes' suites are written. */
  out: OwnFiles;
}

/** What a check found. */
export interface Checked {
  defects: Entry[];
  /** A baseline of all that was seen. */
  rules: FindingRule[];
  shard: Results['shard'];
}

/** Someone waits for it later, or has given up over an earlier error. */
function later<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

function checkParams(params: ModuleParams, candidates: Candidate[]): void {
  const known = candidates.flatMap(({ module }) => module.parameters);
  const unknown = Object.keys(params).find((name) => !known.includes(name));
  if (unknown) throw new UsageError(`--param: no module has a parameter "${unknown}"${suggest(unknown, known)}`);
}

/** Builds and probes the modules in some folders. Entries come in any order; `index` is their place in the report. */
export async function checkModules(
  request: CheckRequest,
  bench: TestEnvironment,
  context: BuildContext,
  onEntry: (entry: Entry, index: number) => void,
): Promise<Checked> {
  const { profile, params, grep, shard } = request;
  const probing = tester(bench, { seed: 0 }, context);
  await using pool = new Pool(probing, context);
  const workshop: Workshop = { pool, profiles: bench.profiles.names, folder: request.out.root };
  const entries: Promise<Entry>[] = [];
  const add = (pending: Promise<Entry>): void => {
    const index = entries.length;
    const publish = ({ outcome, result, defect }: Entry): Entry => {
      const { suite, heading } = outcome;
      const file = join(workshop.folder, request.out.write(relative(workshop.folder, suite.file), suite.text));
      const place = { id: `${heading.name}#${result.name}`, suite: heading.name, file: displayPath(file) };
      const entry = { outcome, defect, result: { ...result, ...place } };
      onEntry(entry, index);
      return entry;
    };
    entries.push(later(pending.then(publish)));
  };

  const candidates: Candidate[] = [];
  let unbuilt = false;
  // A shard cannot know whose modules an unbuilt folder holds, nor that the others fail on it too. So each reports it.
  const build = { name: shard ? `build, for shard ${shard.index}/${shard.count}` : 'build', calls: [pause] };
  for (const folders of await withDependencies(request.folders, context)) {
    const folder = folders.at(-1) as string;
    const prober = new Prober(workshop, { name: '', profile, folders });
    const { job } = await probing.prepare(prober.select(basename(folder), build).selected);
    if (!job) {
      const entry = (outcome: Outcome): Entry => ({ outcome, result: outcome.finished.result });
      unbuilt = true;
      add(prober.run(basename(folder), build).then(entry));
      continue;
    }
    const others = job.payload.modules;
    const leakDetector = bench.leaks === undefined ? job.leaks?.name : undefined;
    // A scan takes ten times as long as a probe, so one probe does it for all.
    if (leakDetector === 'kmemleak') workshop.leaks = 'off';
    for (const module of others.filter(({ sourceDir }) => sourceDir === folder))
      candidates.push({ module, others, prober, params, leakDetector });
  }
  if (!unbuilt) checkParams(params, candidates);

  let matched = unbuilt;
  const isNamed = ({ module }: Candidate): boolean => module.name.endsWith(grep?.match(/^(.*?) ›/)?.[1] ?? '');
  const { share: ours, shard: dealt } = deal(candidates, ({ module }) => module.name, shard);
  const mine = ours.filter(isNamed);
  pool.order = mine.map(({ module }) => module.name);
  const started = mine.map((candidate) => {
    const wanted = (name: string): boolean => {
      const fits = `${candidate.module.name} › ${name}`.includes(grep ?? '');
      matched ||= fits;
      return fits;
    };
    wanted('load and unload');
    return { ...candidate, groups: later(startProbes(candidate, wanted).then((groups) => groups.map(later))) };
  });
  const verdicts = new Verdicts(request.baseline);
  for (const { module, prober, groups } of started)
    for (const group of await groups)
      for (const explored of await group)
        for (const entry of verdicts.weigh(explored, (probe) => prober.run(module.name, probe, { urgent: true })))
          add(entry);
  const defects = (await Promise.all(entries)).filter(({ defect }) => defect);
  if (!matched && ours.length > 0) throw new UsageError(`no probe's name contains "${grep}"`);
  return { defects, rules: [...verdicts.rules], shard: dealt };
}

/** One suite, to be stored in `file`, with a test for each defect that fails until it is mended. */
export function defectSuite(file: string, defects: readonly Entry[]): string {
  const folders = [...new Set(defects.flatMap(({ outcome }) => outcome.heading.folders))];
  const probes = defects.map(({ outcome: { heading, probe }, defect }, index) => ({
    ...probe,
    name: `${heading.name}, defect ${index + 1}: ${defect?.title}`,
  }));
  return suiteText(file, { name: 'defects', profile: defects[0]?.outcome.heading.profile, folders }, probes);
}
