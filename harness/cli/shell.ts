import { join } from 'node:path';
import { defaultArchitecture } from '../base/architecture.js';
import { exitCodes, UsageError } from '../base/errors.js';
import { shellLine } from '../base/shell-line.js';
import { scratchFolder } from '../host/scratch.js';
import { explanation } from '../results/explanation.js';
import type { Reporter, ReporterOptions } from '../results/reporter.js';
import type { ExploreOptions } from '../run/engine/action.js';
import { type FinishedTest, tester } from '../run/engine/tester.js';
import type { SelectedTest } from '../run/plan/job.js';
import { type Project, readProject } from '../spec/project/project.js';
import { openEnvironment } from '../workflows/setup/environment.js';
import { record } from '../workflows/setup/recording.js';
import { loadSuites, loadTests } from '../workflows/setup/suites.js';
import { openWorkspace } from '../workflows/setup/workspace.js';
import { DebugHook } from '../workflows/shell/attend.js';
import { findGdb, GdbVisitor } from '../workflows/shell/gdb-visitor.js';
import { shellVisitor } from '../workflows/shell/shell-visitor.js';
import { bareSuite, emptyTestOf, isModuleFolder, onlyTest } from '../workflows/shell/subject.js';
import type { MachineOptions, ResultOptions, SelectionOptions } from './options.js';

export type ShellOptions = MachineOptions &
  Pick<SelectionOptions, 'grep' | 'order'> &
  Pick<ResultOptions, 'out' | 'folder'> & { gdb?: boolean };

async function subjectOf(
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

/** Says on stderr what went wrong and where the files are; stdout is the command's. */
function closingWords(note: (text: string) => void): (options: ReporterOptions) => Reporter {
  return ({ folder }) => ({
    test(result): void {
      if (result.status !== 'pass') note(explanation(result).join('\n'));
      if (result.log) note(`log: ${join(folder, result.log)}`);
      if (result.collected) note(`collected ${result.collected.length} files in ${folder}`);
    },
    end(): void {},
  });
}

/** The command's own status, unless that would hide a failure. */
function exitCodeOf({ result }: FinishedTest, status = 0): number {
  if (result.status === 'error') return exitCodes.environment;
  return status || (result.status === 'fail' ? exitCodes.code : exitCodes.pass);
}

/** `kernrig shell`. One word after `--` is a shell line, and several are a program and its arguments. */
export async function shell(words: string[], options: ShellOptions, signal: AbortSignal): Promise<number> {
  // Commander drops the "--".
  const command = process.argv.includes('--') ? process.argv.slice(process.argv.indexOf('--') + 1) : [];
  const paths = words.slice(0, words.length - command.length);
  const project = readProject(options.config);
  const line = command.length > 1 ? `exec ${shellLine(command)}` : command[0];
  const { selected, explore } = await subjectOf(paths, project, options);
  await using context = openWorkspace(options, signal);
  await using bench = openEnvironment(options, project, context);
  await using scratch = await scratchFolder();
  const gdb = options.gdb && (await findGdb(bench.arch ?? defaultArchitecture, signal));
  const visitor = gdb
    ? new GdbVisitor(gdb, line, selected.test.steps.length > 0, scratch.path, context)
    : shellVisitor(line, context.progress);
  const attendant = new DebugHook(visitor, line ?? (gdb ? 'the session in gdb' : 'the shell'));
  const timingTarget = bench.timingTarget ?? bench.target;
  const finished = await tester({ ...bench, timingTarget, detectors: [attendant] }, explore, context).run(
    attendant.attend(selected),
  );

  const { status, message, notes } = finished.result;
  if (status === 'skip') throw new UsageError(`"${selected.test.name}" cannot run here: ${message}`);
  for (const note of notes) context.progress.note(note);
  if (status !== 'pass' || finished.collected?.size || options.out !== undefined) {
    const recording = {
      reporter: 'pretty',
      listener: closingWords(context.progress.note),
      folder: options.folder,
    } as const;
    await record(recording, signal, async (recorder) => recorder.add(0, finished));
  }
  return exitCodeOf(finished, visitor.status);
}
