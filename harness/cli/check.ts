import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { displayPath } from '../base/display-path.js';
import { UsageError } from '../base/errors.js';
import { shellLine } from '../base/shell-line.js';
import { namesFinishedKernel } from '../build/kernel/kernel-supply.js';
import { writeWhole } from '../host/whole-file.js';
import { exitCodeOf } from '../results/exit-code.js';
import { kernelName } from '../run/engine/guest-modules.js';
import { describeRule } from '../run/engine/judge.js';
import { axes } from '../spec/project/cell.js';
import { type Project, readProject } from '../spec/project/project.js';
import type { ModuleParams } from '../spec/suite/payload.js';
import { baselineText, readBaseline } from '../workflows/check/baseline.js';
import { checkModules, defectSuite } from '../workflows/check/check.js';
import { moduleFolders } from '../workflows/check/folders.js';
import { machineFlags } from '../workflows/setup/again.js';
import { kernelChoice, openEnvironment } from '../workflows/setup/environment.js';
import { record } from '../workflows/setup/recording.js';
import { openWorkspace } from '../workflows/setup/workspace.js';
import type { KernelOptions, RunOptions } from './options.js';

export interface CheckOptions extends Omit<RunOptions, 'seed' | 'order'> {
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

/** What is in the way of a file should come to light before the run, and nobody's work be lost after it. */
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

/** None for a finished kernel, which is what it is. */
export function profileToCheck(options: KernelOptions, project: Project): string | undefined {
  const finished = namesFinishedKernel(kernelChoice(options, project), project);
  const profile = options.profile ?? (finished ? undefined : 'debug');
  if (profile !== undefined) project.profiles.get(profile);
  return profile;
}

/** `kernrig check`. */
export async function check(paths: string[], options: CheckOptions, signal: AbortSignal): Promise<number> {
  const project = readProject(options.config);
  const { grep, shard, saveBaseline, saveSuite } = options;
  const profile = profileToCheck(options, project);
  const [folders, params] = [moduleFolders(paths), readParams(options.param)];
  const baseline = options.baseline === undefined ? [] : readBaseline(resolve(options.baseline));
  checkOutputs(options);

  const results = await record(options, signal, async (recorder) => {
    recorder.describe({ cells: [Object.fromEntries(axes.map((axis) => [axis, options[axis]]))] });
    await using context = openWorkspace(options, signal);
    await using bench = openEnvironment(options, project, context);
    const request = { folders, profile, params, baseline, grep, shard, out: recorder.folder.files };
    let complete = grep === undefined && shard === undefined;
    const checked = await checkModules(request, bench, context, ({ result, outcome, defect }, index) => {
      complete &&= result.status === 'pass' || defect !== undefined;
      const again = shellLine(['kernrig', 'run', result.file, ...machineFlags(options)]);
      recorder.add(index, { result, log: outcome.finished.log }, again);
    });
    const { defects, rules } = checked;
    recorder.describe({ shard: checked.shard });
    // A probe that did not run may have met these.
    const unseen = baseline.filter((rule) => !rules.includes(rule));
    for (const rule of complete ? unseen : [])
      context.progress.note(`the baseline's ${describeRule(rule)} did not appear`);
    if (saveBaseline !== undefined) {
      save(saveBaseline, baselineText([...rules, ...(complete ? [] : unseen)]));
      context.progress.note(`wrote the baseline ${displayPath(resolve(saveBaseline))}`);
    }
    if (saveSuite !== undefined && defects.length > 0) save(saveSuite, defectSuite(resolve(saveSuite), defects));
    if (saveSuite !== undefined)
      context.progress.note(
        defects.length > 0 ? `wrote the suite ${saveSuite}` : 'no defect is new, so no suite was written',
      );
  });
  return exitCodeOf(results);
}
