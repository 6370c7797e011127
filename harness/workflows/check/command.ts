import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import { shellJoin } from '../../base/shell-line.js';
import { namesFinishedKernel } from '../../build/kernel/kernel-provider.js';
import { writeWhole } from '../../host/whole-file.js';
import { exitCodeOf } from '../../results/exit-code.js';
import { kernelName } from '../../run/engine/guest-modules.js';
import { describeRule } from '../../run/engine/judge.js';
import { axes } from '../../spec/project/cell.js';
import { type Project, readProject } from '../../spec/project/project.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import { machineArgs } from '../setup/again.js';
import { kernelChoice, openEnvironment } from '../setup/environment.js';
import type { KernelOptions, TestOptions } from '../setup/options.js';
import type { Caller } from '../setup/recording.js';
import { openWorkspace } from '../setup/workspace.js';
import { baselineText, readBaseline } from './baseline.js';
import { checkModules, defectSuite } from './check.js';
import { efforts } from './effort.js';
import { firstLook, wantsFirstLook } from './first-look.js';
import { resolveModuleFolders } from './folders.js';

interface CheckOptions extends Omit<TestOptions, 'order'> {
  effort?: keyof typeof efforts;
  param?: string[];
  baseline?: string;
  saveBaseline?: string;
  saveSuite?: string;
}

function readParams(words: string[] = []): ModuleParams {
  const pairs = words.map((word) => {
    const [, name, value] = /^([\w.-]+)=([^"\0]*)$/.exec(word) ?? [];
    if (name === undefined) throw new UsageError(`--param must be NAME=VALUE with no double quote, not ${word}`);
    return [kernelName(name), value];
  });
  return Object.fromEntries(pairs);
}

/** Rejects, before the run, output paths that cannot be written or that would overwrite the user's files. */
function checkOutputs({ baseline, saveBaseline, saveSuite }: CheckOptions): void {
  if (saveSuite !== undefined && existsSync(resolve(saveSuite)))
    throw new UsageError(`--save-suite ${saveSuite} exists already; remove it, or name another file`);
  if (saveBaseline === undefined || !existsSync(resolve(saveBaseline))) return;
  if (statSync(resolve(saveBaseline)).isDirectory())
    throw new UsageError(`--save-baseline ${saveBaseline} is a folder`);
  if (baseline === undefined || resolve(baseline) !== resolve(saveBaseline))
    throw new UsageError(`--save-baseline ${saveBaseline} exists already; to update it, name it with --baseline too`);
}

function save(file: string, text: string): void {
  mkdirSync(dirname(resolve(file)), { recursive: true });
  writeWhole(file, text);
}

/** Returns the profile for `check`. A kernel that is already built has no default, since its config cannot change. */
export function profileToCheck(options: KernelOptions, project: Project): string | undefined {
  const finished = namesFinishedKernel(kernelChoice(options, project), project);
  const profile = options.profile ?? (finished ? undefined : 'debug');
  if (profile !== undefined) project.profiles.get(profile);
  return profile;
}

/** Probes the modules in `paths`, and returns the exit code. */
export async function checkCommand(
  paths: string[],
  options: CheckOptions,
  { record, signal }: Caller,
): Promise<number> {
  const project = readProject(options.config);
  const { grep, shard, saveBaseline, saveSuite } = options;
  const profile = profileToCheck(options, project);
  const [folders, params] = [resolveModuleFolders(paths), readParams(options.param)];
  const baseline = options.baseline === undefined ? [] : readBaseline(resolve(options.baseline));
  checkOutputs(options);

  const results = await record(async (recorder) => {
    recorder.describe({ cells: [Object.fromEntries(axes.map((axis) => [axis, options[axis]]))] });
    await using workspace = openWorkspace(options, signal);
    const [effort, { seed }] = [efforts[options.effort ?? 'normal'], options];
    const request = { folders, profile, params, baseline, grep, shard, effort, seed, out: recorder.folder.files };
    let mayLook = wantsFirstLook(options, project);
    async function beforeFirstBuild(): Promise<void> {
      if (!mayLook) return;
      mayLook = false;
      await firstLook(request, options, project, workspace);
    }
    const context = { ...workspace, beforeFirstBuild };
    await using environment = openEnvironment(options, project, context);
    // Fetching, unpacking and configuring the source would take most of a minute.
    if (!workspace.cache.holds('kernel')) await beforeFirstBuild();
    let complete = grep === undefined && shard === undefined;
    const checked = await checkModules(request, environment, context, ({ result, run, defect }, index) => {
      mayLook = false;
      complete &&= result.status === 'pass' || defect !== undefined;
      const order = defect?.schedule ? ['--order', defect.schedule.order] : [];
      const again = shellJoin(['kernrig', 'run', result.file, ...order, ...machineArgs(options)]);
      recorder.add(index, { result, log: run.finished.log }, again);
    });
    const { defects, rules } = checked;
    recorder.describe({ shard: checked.shard, coverage: checked.coverage });
    // Unless every probe ran, a baseline rule that did not match may still be needed.
    const unseen = baseline.filter((rule) => !rules.includes(rule));
    for (const rule of complete ? unseen : [])
      context.progress.note(`the baseline's ${describeRule(rule)} did not appear`);
    if (saveBaseline !== undefined) {
      save(saveBaseline, baselineText([...rules, ...(complete ? [] : unseen)]));
      context.progress.note(`wrote the baseline ${displayPath(resolve(saveBaseline))}`);
    }
    if (saveSuite === undefined) return;
    if (defects.length === 0) return context.progress.note('no defect is new, so no suite was written');
    save(saveSuite, defectSuite(resolve(saveSuite), defects));
    context.progress.note(`wrote the suite ${saveSuite}`);
  });
  return exitCodeOf(results);
}
