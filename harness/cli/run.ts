import { randomInt } from 'node:crypto';
import picocolors from 'picocolors';
import { type KernelSupply, openKernelSupply } from '../build/kernel-supply.js';
import { blame, errorText, exitCodes, UsageError } from '../errors.js';
import { shellLine } from '../host/shell-line.js';
import { Recorder } from '../report/recorder.js';
import { ResultsFolder } from '../report/results-folder.js';
import { checkSteps, execute, type Finished } from '../run/execute.js';
import { countStatuses, type Results } from '../run/results.js';
import { selectTests } from '../run/select.js';
import { displayPath } from '../spec/problems.js';
import { readProject } from '../spec/project.js';
import { qemuTarget } from '../target/qemu/qemu-target.js';
import type { RunOptions } from './options.js';
import { loadSuites } from './suites.js';
import { kernelChoice, openWorkspace } from './workspace.js';

const reporters = {
  pretty: async () => (await import('../report/pretty.js')).prettyReporter,
  tap: async () => (await import('../report/tap.js')).tapReporter,
  github: async () => (await import('../report/github.js')).githubReporter,
};

/** The command that runs one test alone, as it ran here. */
function commandFor({ result, replay }: Finished, options: RunOptions): string {
  const kept = [
    'config',
    'kernel',
    'profile',
    'patch',
    'toolchain',
    'cmdline',
    'target',
    'accel',
    'clock',
    'leaks',
  ] as const;
  const flags = kept.flatMap((name) => [options[name] ?? []].flat().flatMap((value) => [`--${name}`, value]));
  const file = result.file.startsWith('-') ? `./${result.file}` : result.file;
  return shellLine([
    'kernrig',
    'run',
    file,
    ...flags,
    ...(options.cold ? ['--cold'] : []),
    '--grep',
    result.name,
    ...replay,
  ]);
}

function exitCodeOf({ tests }: Results, { failOn = [] }: RunOptions): number {
  const { fail, skip, error } = countStatuses(tests);
  if (error > 0) return exitCodes.environment;
  if (skip > 0 && skip === tests.length) throw new UsageError('every test was skipped, so nothing was tested');
  return fail > 0 || (skip > 0 && failOn.includes('skip')) ? exitCodes.code : exitCodes.pass;
}

/** `kernrig run`. */
export async function run(paths: string[], options: RunOptions, signal: AbortSignal): Promise<number> {
  if (options.clock === 'instructions' && options.accel === 'kvm')
    throw new UsageError('--clock instructions needs the emulator; leave out --accel kvm');
  const project = readProject(options.config);
  const suites = loadSuites(paths, project);
  for (const name of options.profile === undefined ? suites.flatMap((it) => it.profile ?? []) : [options.profile])
    project.profiles.get(name);
  const choice = kernelChoice(options);
  const tests = selectTests(suites, project.folder, options);
  const explore = { seed: options.seed ?? randomInt(2 ** 32), order: options.order };
  await checkSteps(tests, explore);

  const folder = new ResultsFolder(options.out);
  const write = (text: string): void => void process.stdout.write(text);
  const colour = picocolors.isColorSupported && (process.stdout.isTTY || process.env.FORCE_COLOR !== undefined);
  const recorder = new Recorder(
    folder,
    (await reporters[options.reporter]())({ write, folder: displayPath(folder.path), colour }),
  );
  try {
    await using context = openWorkspace(options, signal);
    let supply: Promise<KernelSupply> | undefined;
    const kernels: KernelSupply = async (...wanted) => {
      supply ??= openKernelSupply(choice, project, context);
      return (await supply)(...wanted);
    };
    const { profile, cmdline, leaks, target } = options;
    const bench = {
      kernels,
      profiles: project.profiles,
      target: qemuTarget(options, context),
      profile,
      cmdline,
      leaks,
      clock: options.clock,
      rehearse: target === 'qemu',
    };
    await execute(tests, bench, explore, context, (finished) => recorder.add(finished, commandFor(finished, options)));
    await recorder.plot();
  } catch (error) {
    recorder.end(signal.aborted ? errorText(signal.reason) : blame(error).message);
    throw error;
  }
  return exitCodeOf(recorder.end(), options);
}
