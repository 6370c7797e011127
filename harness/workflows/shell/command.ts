import { defaultArchitecture } from '../../base/architecture.js';
import { exitCodes, UsageError } from '../../base/errors.js';
import { shellJoin } from '../../base/shell-line.js';
import { scratchFolder } from '../../host/scratch.js';
import { type FinishedTest, tester } from '../../run/engine/tester.js';
import { readProject } from '../../spec/project/project.js';
import { openEnvironment } from '../setup/environment.js';
import type { TestOptions } from '../setup/options.js';
import type { Caller } from '../setup/recording.js';
import { openWorkspace } from '../setup/workspace.js';
import { chooseTest } from './choose-test.js';
import { DebugHook } from './debug-hook.js';
import { shellSession } from './shell-session.js';

interface ShellOptions extends Omit<TestOptions, 'shard' | 'seed'> {
  out?: string;
  gdb?: boolean;
  /** The words after `--`. One word is a shell line, and several are a program and its arguments. */
  command: string[];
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
  { record, signal }: Caller,
): Promise<number> {
  const { command } = options;
  const project = readProject(options.config);
  const line = command.length > 1 ? `exec ${shellJoin(command)}` : command[0];
  const { selected, explore } = await chooseTest(paths, project, options);
  await using context = openWorkspace(options, signal);
  await using environment = openEnvironment(options, project, context);
  await using scratch = await scratchFolder();
  const gdb = options.gdb && (await import('./gdb-session.js'));
  const arch = environment.arch ?? defaultArchitecture;
  const interactive = gdb
    ? new gdb.GdbSession(await gdb.findGdb(arch, signal), line, selected.test.steps.length > 0, scratch.path, context)
    : shellSession(line, context.progress);
  const hook = new DebugHook(interactive, line ?? (gdb ? 'the session in gdb' : 'the shell'));
  const timingTarget = environment.timingTarget ?? environment.target;
  const finished = await tester({ ...environment, timingTarget, detectors: [hook] }, explore, context).run(
    hook.wrap(selected),
  );

  const { status, message, notes } = finished.result;
  if (status === 'skip') throw new UsageError(`"${selected.test.name}" cannot run here: ${message}`);
  for (const note of notes) context.progress.note(note);
  if (status !== 'pass' || finished.collected?.size || options.out !== undefined)
    await record(async (recorder) => recorder.add(0, finished));
  return shellExitCode(finished, interactive.status);
}
