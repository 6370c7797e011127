import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { digestFile } from '../../base/digest.js';
import { exitCodes, UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { isKernelTree } from '../../build/sources/folder.js';
import { redactedUrl, urlOf } from '../../build/sources/git.js';
import type { SelectedTest } from '../../run/plan/job.js';
import type { TestEnvironment } from '../../run/plan/prepare.js';
import { type Project, readProject } from '../../spec/project/project.js';
import { fewestRounds } from '../../stats/compare.js';
import { commandFor, machineArgs } from '../setup/again.js';
import { kernelChoice, lazyKernels, openEnvironment } from '../setup/environment.js';
import type { TestOptions } from '../setup/options.js';
import type { Caller } from '../setup/recording.js';
import { loadTests } from '../setup/suites.js';
import { openWorkspace } from '../setup/workspace.js';
import { type Bisected, describeBisection, findFirstBad } from './bisection.js';
import { commitTester, isWithin, moduleTester } from './commit-tester.js';
import { failureStrategy } from './failure-strategy.js';
import { openHistory, topOf } from './history.js';
import { fingerprint, Journal } from './journal.js';
import { metricStrategy } from './metric-strategy.js';

interface BisectOptions extends TestOptions {
  good: string;
  bad: string;
  suite?: string[];
  module?: string;
  finding?: string;
  metric?: string;
  repeat?: number;
}

/** Finds the kernel's repository from `--kernel` or kernrig.yaml, or else from the working folder. */
async function kernelRepository(options: BisectOptions, project: Project, context: BuildContext): Promise<string> {
  const source = kernelChoice(options, project).kernel ?? project.kernel;
  if (source?.type === 'git' || source?.type === 'tree') return urlOf(source, project.mirrors);
  if (source?.type === 'path' && ['.git', 'objects'].some((name) => existsSync(join(source.path, name))))
    return source.path;
  const top = source ? undefined : await topOf('.', context);
  if (top && isKernelTree(top)) return top;
  throw new UsageError(
    `${source ? `the kernel ${source.text} has no git history` : 'there is no kernel history here'}; give --kernel a git tree, next, mainline or git+URL, or search a module's history with --module DIR`,
  );
}

/** Returns the folder that `--module` names, and the top of its repository. */
async function moduleRepository(named: string, tests: SelectedTest[], context: BuildContext) {
  if (!existsSync(named)) throw new UsageError(`--module ${named} does not exist`);
  const folder = realpathSync(named);
  if (!tests.some(({ suite }) => suite.modules.some(({ path }) => isWithin(folder, path))))
    throw new UsageError(`--module ${named} holds no module of the selected tests`);
  const top = await topOf(folder, context);
  if (!top) throw new UsageError(`--module ${named} is not in a git repository`);
  return { folder, top };
}

/** Finds and prints the first bad commit, and returns the exit code. */
export async function bisectCommand(
  options: BisectOptions,
  print: (line: string) => void,
  { record, signal }: Caller,
): Promise<number> {
  const { finding, metric, repeat } = options;
  const project = readProject(options.config);
  if (metric !== undefined && repeat !== undefined && repeat < fewestRounds)
    throw new UsageError(`--repeat must be at least ${fewestRounds} with --metric`);
  const choice = kernelChoice(options, project);
  const { tests, explore } = await loadTests(options.suite ?? [], project, options);
  await using context = openWorkspace(options, signal);
  const module = options.module === undefined ? undefined : await moduleRepository(options.module, tests, context);
  const url = module?.top ?? (await kernelRepository(options, project, context));
  using history = await openHistory(url, options, context);
  await using environment = openEnvironment(options, project, context, { anyKernel: module !== undefined });

  const sourceAt = (commit: string) =>
    ({ type: 'git', url, ref: commit, text: `git+${redactedUrl(url)}#${commit}` }) as const;
  const environmentAt = (commit: string): TestEnvironment =>
    module
      ? environment
      : { ...environment, kernels: lazyKernels({ ...choice, kernel: sourceAt(commit) }, project, context) };
  const testAt = commitTester(environmentAt, explore, context);
  const subject = module ? moduleTester(module, history, testAt) : testAt;
  const strategy =
    metric === undefined
      ? failureStrategy(subject, tests, history, options, context.progress)
      : metricStrategy(subject, tests, history, { metric, repeat }, context.progress);

  const projectFiles = [project.file ?? [], project.patches, choice.patch ?? [], choice.kconfig ?? []]
    .flat()
    .filter(existsSync);
  const inputs = [
    [url, module?.folder, history.good, history.bad, finding, metric, repeat, options.seed, options.order],
    [process.cwd(), machineArgs(options), projectFiles.map(digestFile)],
    tests.map(({ suite }) =>
      project.profiles.get(options.profile ?? suite.profile ?? project.defaultProfiles[suite.kind]),
    ),
    await fingerprint(tests, (path) => module !== undefined && isWithin(module.folder, path), context),
  ];
  const journal = new Journal(context.cache.note('bisect', inputs));

  let found!: Bisected;
  await record(async (recorder) => {
    found = await findFirstBad(history, strategy, journal, context.progress).catch((error) => {
      if (signal.aborted && journal.regression) context.progress.note('the same command goes on from here');
      throw error;
    });
    const { bisection, evidence } = found;
    recorder.describe({ bisection });
    const kernel = sourceAt(bisection.suspects[0] as string).text;
    if (evidence) recorder.add(0, evidence, module ? undefined : commandFor(evidence, { ...options, kernel }));
  });
  for (const line of ['', ...describeBisection(found.bisection)]) print(line);
  if (found.bisection.firstBad) return exitCodes.pass;
  return found.unlucky ? exitCodes.environment : exitCodes.code;
}
