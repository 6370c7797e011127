import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { packageFile } from '../../base/package-files.js';
import { finishedBuildAt } from '../../build/kernel/finished-kernel.js';
import { defaultSource } from '../../build/kernel/kernel-provider.js';
import { exitCodeOf } from '../../results/exit-code.js';
import { combine } from '../../spec/project/cell.js';
import { type Project, readProject } from '../../spec/project/project.js';
import { commandFor } from '../setup/again.js';
import { cellsOf } from '../setup/cells.js';
import { kernelChoice, openEnvironment } from '../setup/environment.js';
import type { KernelOptions, TestOptions, WithAxes } from '../setup/options.js';
import type { Caller } from '../setup/recording.js';
import { defaultSuiteFolder, loadTests } from '../setup/suites.js';
import { openWorkspace } from '../setup/workspace.js';
import { chooseBase, treeAround, treeOf } from './base.js';
import { OwnSuites } from './own-suites.js';
import { requireSandbox } from './require-sandbox.js';
import { readSeries } from './series/series.js';
import { storeSeries, Validator } from './validator.js';

type ValidateOptions = TestOptions & { suite?: string[]; each?: boolean; rounds?: number };

/** An `O=` folder cannot take patches, so its source and its `.config` are used instead. */
function withSourceOfBuild<Options extends KernelOptions>(options: Options, project: Project): Options {
  const { kernel = project.kernel, arch } = kernelChoice(options, project);
  const build = kernel?.type === 'path' && finishedBuildAt(kernel.path, arch);
  if (!build || !existsSync(join(build, 'source'))) return options;
  const { kconfig = join(build, '.config') } = options;
  return { ...options, kernel: realpathSync(join(build, 'source')), kconfig };
}

/** Runs the tests with and without a patch series in every cell, and returns the exit code. */
export async function validateCommand(
  args: string[],
  options: WithAxes<ValidateOptions>,
  { record, signal }: Caller,
): Promise<number> {
  const project = readProject(options.config);
  const cells = cellsOf<ValidateOptions>(options).map((cell) => withSourceOfBuild(cell, project));
  const asked = cells.map((cell) => kernelChoice(cell, project).kernel);
  const tree = asked.map(treeOf).find(Boolean) ?? treeAround(process.cwd()) ?? treeOf(project.kernel);
  const series = await readSeries(args, tree, signal);
  if (!options.unconfined) await requireSandbox(series, cells, project);
  const hasSuites = options.suite !== undefined || defaultSuiteFolder(project) !== undefined;
  const loaded = hasSuites ? await loadTests(options.suite ?? [], project, options) : undefined;
  const { explore = { seed: 0 }, shard } = loaded ?? {};
  const { each, rounds } = options;

  const results = await record(async (recorder) => {
    await using context = openWorkspace(options, signal);
    const files = storeSeries(series, recorder.folder.files);
    const validation = {
      title: series.title,
      patches: series.patches.map(({ subject }, at) => ({ subject, file: files[at] as string })),
      builds: [],
      notes: [...series.notes],
      kernrig: JSON.parse(readFileSync(packageFile('package.json'), 'utf8')).version,
      host: `${cpus()[0]?.model.trim() ?? process.arch}, ${cpus().length} CPUs`,
    };
    recorder.folder.files.remove('touched');
    const own = new OwnSuites(recorder.folder, project);
    const [tests, ownSuites] = [loaded?.tests ?? own.boot(), (shard?.index ?? 1) === 1 ? own : undefined];
    const validator = new Validator({ series, tests, ownSuites, explore, each, rounds }, validation, context);
    for (const note of series.notes) context.progress.note(note);
    let count = 0;
    try {
      for (const [column, cell] of cells.entries()) {
        const source = asked[column] ?? defaultSource(project);
        const { kernel = cell.kernel, note } = await chooseBase(
          series,
          { source, asked: !!cell.kernel },
          project,
          context,
        );
        if (note && !validation.notes.includes(note)) {
          validation.notes.push(note);
          context.progress.note(note);
        }
        const base = { ...cell, kernel };
        const patch = [...(cell.patch ?? []), ...files.map((file) => displayPath(join(recorder.folder.path, file)))];
        await using environment = openEnvironment(base, project, context, { keepGoing: true });
        await validator.validate(environment, (finished) =>
          recorder.add(
            count++,
            finished,
            commandFor(finished, finished.result.side === 'base' ? base : { ...base, patch }),
          ),
        );
      }
    } finally {
      recorder.describe({ cells: combine(options), shard, ...validator.difference });
    }
  });
  return exitCodeOf(results);
}
