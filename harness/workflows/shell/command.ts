import { defaultArchitecture } from '../../base/architecture.js';
import { exitCodes, UsageError } from '../../base/errors.js';
import { shellLine } from '../../base/shell-line.js';
import { scratchFolder } from '../../host/scratch.js';
import type { ExploreOptions } from '../../run/engine/action.js';
import { type FinishedTest, tester } from '../../run/engine/tester.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { type Project, readProject } from '../../spec/project/project.js';
import { openEnvironment } from '../setup/environment.js';
import type { TestOptions } from '../setup/options.js';
import type { RecordRun } from '../setup/recording.js';
import { loadSuites, loadTests } from '../setup/suites.js';
import { openWorkspace } from '../setup/workspace.js';
import { DebugHook } from './attend.js';
import { findGdb, GdbVisitor } from './gdb-visitor.js';
import { shellVisitor } from './shell-visitor.js';
import { bareSuite, emptyTestOf, isModuleFolder, onlyTest } from './subject.js';

interface ShellOptions extends Omit<TestOptions, 'shard' | 'seed'> {
  out?: string;
  gdb?: boolean;
  /** The words after `--`. One word is a shell line, and several are a program and its arguments. */
  command: string[];
}

async function chooseTest(
  paths: string[],
  project: Project,
  options: ShellOptions,
): Promise<{ selected: SelectedTest; explore: ExploreOptions }> {
  const { grep, order } = options;
  if (paths.length > 1) throw new UsageError('name one suite or module folder, and put a command after "--"');
  if (grep !== undefined) {
    const { tests, explore } = await loadTests(paths, project, options);
    return { selected: onlyTest(tests, grep, order), explore };
  }
  if (order !== undefined) throw new UsageError('--order needs a test; choose one with --grep');
  const [path] = paths;
  const [suite, other] = path === undefined || isModuleFolder(path) ? [bareSuite(path)] : loadSuites(paths, project);
  if (!suite || other) throw new UsageError(`${path} is not one suite; name its file, or a test with --grep`);
  return { selected: emptyTestOf(suite), explore: { seed: 0 } };
}

/** Returns the exit status of the guest's command, unless that would hide a failure of the test or the host. */
function shellExitCode({ result }: FinishedTest, status = 0): number {
  if (result.status === 'error') return exitCodes.environment;
  return status || (result.status === 'fail' ? exitCodes.code : exitCodes.pass);
}

/** Opens a shell or gdb, or runs one command, in a guest. Returns the exit code. */
export async function shellCommand(
  paths: string[],
  options: ShellOptions,
  record: RecordRun,
  signal: AbortSignal,
): Promise<number> {
  const { command } = options;
  const project = readProject(options.config);
  const line = command.length > 1 ? `exec ${shellLine(command)}` : command[0];
  const { selected, explore } = await chooseTest(paths, project, options);
  await using context = openWorkspace(options, signal);
  await using environment = openEnvironment(options, project, context);
  await using scratch = await scratchFolder();
  const gdb = options.gdb && (await findGdb(environment.arch ?? defaultArchitecture, signal));
  const visitor = gdb
    ? new GdbVisitor(gdb, line, selected.test.steps.length > 0, scratch.path, context)
    : shellVisitor(line, context.progress);
  const attendant = new DebugHook(visitor, line ?? (gdb ? 'the session in gdb' : 'the shell'));
  const timingTarget = environment.timingTarget ?? environment.target;
  const finished = await tester({ ...environment, timingTarget, detectors: [attendant] }, explore, context).run(
    attendant.attend(selected),
  );

  const { status, message, notes } = finished.result;
  if (status === 'skip') throw new UsageError(`"${selected.test.name}" cannot run here: ${message}`);
  for (const note of notes) context.progress.note(note);
  if (status !== 'pass' || finished.collected?.size || options.out !== undefined)
    await record(async (recorder) => recorder.add(0, finished));
  return shellExitCode(finished, visitor.status);
}
