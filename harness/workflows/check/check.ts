import { basename, join, relative } from 'node:path';
import { abridged } from '../../base/abridged.js';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { readSources } from '../../build/modules/source-text.js';
import { Scheduler } from '../../host/parallel.js';
import type { Task } from '../../host/progress.js';
import type { Results } from '../../results/results.js';
import type { OwnFiles } from '../../results/store/own-files.js';
import { tester } from '../../run/engine/tester.js';
import type { Prepared, TestEnvironment } from '../../run/plan/prepare.js';
import { deal, type Selection } from '../../run/plan/select.js';
import type { FindingRule } from '../../spec/suite/finding-rules.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import { suggest } from '../../spec/yaml/problems.js';
import { ModuleCoverage, summariseCoverage } from './coverage.js';
import type { Effort } from './effort.js';
import { withDependencies } from './folders.js';
import { mergeHardware } from './interfaces/hardware.js';
import { type ModuleToProbe, startProbes } from './plan.js';
import { ProbeReport, type ReportEntry } from './probe-report.js';
import { type ProbeEnvironment, Prober } from './prober.js';
import { pause } from './probes/calls.js';
import { probeSuiteText, type SuiteHeader } from './suite-text.js';

export interface CheckRequest extends Selection {
  folders: string[];
  /** Undefined for a finished kernel, whose config cannot be changed. */
  profile?: string;
  params: ModuleParams;
  baseline: FindingRule[];
  effort: Effort;
  seed?: number;
  /** Leaves out the searches and the slow probes. */
  onlyFixed?: boolean;
  /** Where the probes' suites are written. */
  out: OwnFiles;
}

export interface CheckResult {
  defects: ReportEntry[];
  /** A baseline that covers every defect found. */
  rules: FindingRule[];
  shard: Results['shard'];
  coverage: Results['coverage'];
}

/** Prevents an unhandled rejection. The promise is awaited later, unless an earlier error ends the check. */
function awaitedLater<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

function checkParams(params: ModuleParams, candidates: ModuleToProbe[]): void {
  const known = candidates.flatMap(({ module }) => module.parameters);
  const unknown = Object.keys(params).find((name) => !known.includes(name));
  if (unknown) throw new UsageError(`--param: no module has a parameter "${unknown}"${suggest(unknown, known)}`);
}

/** Builds and probes the modules in some folders. Entries arrive in any order; `index` is their place in the report. */
export async function checkModules(
  request: CheckRequest,
  environment: TestEnvironment,
  context: BuildContext,
  onEntry: (entry: ReportEntry, index: number) => void,
): Promise<CheckResult> {
  const { profile, params, grep, shard, effort, seed, onlyFixed } = request;
  const probeTester = tester(environment, { seed: 0 }, context);
  await using scheduler = new Scheduler(context);
  // Modules are probed in the order of the report, so that results appear steadily.
  let order: string[] = [];
  let [probing, rounds]: [Task | undefined, number] = [undefined, 0];
  const shared: ProbeEnvironment = {
    schedule: (selected, module = '', schedule = undefined) =>
      scheduler.run(() => probeTester.run(selected, schedule), order.indexOf(module)),
    onRound: () => probing?.advance(++rounds),
    profiles: environment.profiles.names,
    folder: request.out.root,
  };
  const entries: Promise<ReportEntry>[] = [];
  const add = (pending: Promise<ReportEntry>): void => {
    const index = entries.length;
    const publish = (found: ReportEntry): ReportEntry => {
      const { result } = found;
      const { suite, header } = found.run;
      const file = join(shared.folder, request.out.write(relative(shared.folder, suite.file), suite.text));
      const place = { id: `${header.name}#${result.name}`, suite: header.name, file: displayPath(file) };
      const entry = { ...found, result: { ...result, ...place } };
      onEntry(entry, index);
      return entry;
    };
    entries.push(awaitedLater(pending.then(publish)));
  };

  const candidates: ModuleToProbe[] = [];
  let unbuilt = false;
  // Every shard reports a failed build, since it cannot know which shard the folder's modules would belong to.
  const build = { name: shard ? `build, for shard ${shard.index}/${shard.count}` : 'build', calls: [pause] };
  for (const folders of await withDependencies(request.folders, context)) {
    const folder = folders.at(-1) as string;
    const prepare = async (only: SuiteHeader['only']): Promise<Prepared & { prober: Prober }> => {
      const prober = new Prober(shared, { name: '', profile, folders, only });
      return { ...(await probeTester.prepare(prober.select(basename(folder), build).selected)), prober };
    };
    let prepared = await prepare({});
    if (!prepared.job) {
      unbuilt = true;
      add(prepared.prober.run(basename(folder), build).then((run) => ({ run, result: run.finished.result })));
    }
    // The failed build is reported, and the modules that did build are still probed.
    for (let only = {}; !prepared.job && prepared.partial && !(prepared.partial.folder in only); ) {
      only = { ...only, [prepared.partial.folder]: prepared.partial.built };
      prepared = await prepare(only);
    }
    const { job, prober } = prepared;
    if (!job) continue;
    const leakDetector = environment.leaks === undefined ? job.leaks?.name : undefined;
    // A kmemleak scan takes ten times as long as a probe, so only one probe scans.
    if (leakDetector === 'kmemleak') shared.leaks = 'off';
    const source = (await readSources(folder, context)).join('\n');
    for (const module of job.payload.modules.filter(({ sourceDir }) => sourceDir === folder))
      candidates.push({ module, job, prober, params, source, leakDetector, coverage: new ModuleCoverage(module.name) });
  }
  if (!unbuilt) checkParams(params, candidates);

  let matched = unbuilt;
  const isNamed = ({ module }: ModuleToProbe): boolean => module.name.endsWith(grep?.match(/^(.*?) ›/)?.[1] ?? '');
  const { share: ours, shard: dealt } = deal(candidates, ({ module }) => module.name, shard);
  const mine = ours.filter(isNamed);
  order = mine.map(({ module }) => module.name);
  using task =
    mine.length > 0
      ? context.progress.task(`probing ${abridged(order, 4, (more) => `${more} more`).join(', ')}`, 'runs')
      : undefined;
  probing = task;
  const onlyLoad = /(^| › )load and unload$/.test(grep ?? '');
  const started = mine.map((candidate) => {
    const wanted = (name: string): boolean => {
      const fits = `${candidate.module.name} › ${name}`.includes(grep ?? '');
      matched ||= fits;
      return fits;
    };
    wanted('load and unload');
    const groups = awaitedLater(
      startProbes(candidate, { wanted, onlyLoad, onlyFixed, effort, seed, context }).then((all) =>
        all.map(awaitedLater),
      ),
    );
    return { ...candidate, groups };
  });
  const report = new ProbeReport(request.baseline);
  for (const { groups } of started)
    for (const group of await groups)
      for (const result of await group) for (const entry of report.add(result)) add(entry);
  const defects = (await Promise.all(entries)).filter(({ defect }) => defect);
  if (!matched && ours.length > 0) throw new UsageError(`no probe's name contains "${grep}"`);
  const coverage = await summariseCoverage(
    mine.map((it) => it.coverage),
    request.out,
  );
  return { defects, rules: [...report.rules], shard: dealt, coverage };
}

/** Writes a suite, to be stored in `file`, with one test for each defect. Each test fails until its defect is fixed. */
export function defectSuite(file: string, defects: readonly ReportEntry[]): string {
  const folders = [...new Set(defects.flatMap((it) => it.run.header.folders))];
  const probes = defects.map(({ run: { header, probe }, defect }, index) => ({
    ...probe,
    name: `${header.name}, defect ${index + 1}: ${defect?.title}`,
  }));
  const only = Object.assign({}, ...defects.map((it) => it.run.header.only));
  const hardware = mergeHardware(defects.map((it) => it.run.header));
  return probeSuiteText(
    file,
    { name: 'defects', profile: defects[0]?.run.header.profile, folders, only, ...hardware },
    probes,
  );
}
