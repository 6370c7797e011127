import { resolve } from 'node:path';
import { counted } from '../base/counted.js';
import { CodeError, EnvironmentError, UsageError } from '../base/errors.js';
import type { Action } from '../run/engine/action.js';
import { tester } from '../run/engine/tester.js';
import type { SelectedTest } from '../run/plan/job.js';
import { verbs } from '../run/steps/verbs.js';
import { type Project, readProject } from '../spec/project/project.js';
import { readSuite, type Test } from '../spec/suite/suite.js';
import { asNode } from '../spec/yaml/as-node.js';
import { openEnvironment } from '../workflows/setup/environment.js';
import type { MachineOptions } from '../workflows/setup/options.js';
import { openWorkspace } from '../workflows/setup/workspace.js';
import { checked } from './as-spec.js';
import type { BuildOptions, Rig } from './kernrig.js';
import { startMachine } from './machine.js';
import { asRunOptions, newInterruption } from './options.js';

const suiteKeys = 'modules modprobe programs tools files kconfig vm board userland user workdir env timeout'.split(' ');

/** Creates a suite with one test, whose steps each machine replaces with the script's calls. */
function placeholderTest(keys: object, project: Project): SelectedTest {
  const file = resolve('build()');
  const root = asNode({ ...keys, tests: [{ name: 'script', steps: [{ run: 'true' }] }] }, { file, line: 1, column: 1 });
  const suite = checked((problems) => readSuite(root, file, { verbs, profiles: project.profiles.names }, problems));
  return { id: 'script', suite, test: suite.tests[0] as Test<Action> };
}

/** Builds and boots the kernel as for a suite's test, and returns the rig that starts machines. */
export async function build(given: BuildOptions): Promise<Rig> {
  const entries = Object.entries(given);
  const keys = Object.fromEntries(entries.filter(([name]) => suiteKeys.includes(name)));
  const flags = Object.fromEntries(entries.filter(([name]) => !suiteKeys.includes(name)));
  const options = asRunOptions<MachineOptions>(flags, suiteKeys);
  const project = readProject(options.config);
  const selected = placeholderTest(keys, project);

  const interruption = newInterruption();
  const running = new Set<Promise<unknown>>();
  const context = openWorkspace(options, interruption.signal);
  let environment: ReturnType<typeof openEnvironment> | undefined;
  let closing: Promise<void> | undefined;
  async function release(): Promise<void> {
    await using _context = context;
    await using _environment = environment;
    // Abort only if machines are still running, because that also keeps a runner from rebooting into its own kernel.
    const unfinished = running.size;
    if (unfinished === 0) return;
    interruption.abort(new UsageError('the rig was closed while this machine ran'));
    await Promise.allSettled(running);
    throw new UsageError(
      `${counted(unfinished, 'machine')} never finished, so a finding may have been missed; use "await using"`,
    );
  }
  const close = (): Promise<void> => {
    // Only the first call rejects on a failure.
    if (closing) return closing.catch(() => {});
    closing = release();
    return closing;
  };

  try {
    environment = openEnvironment(options, project, context, { anyKernel: true });
    const tests = tester(environment, { seed: 0 }, context);
    const { job, verdict } = await tests.prepare(selected);
    if (!job)
      throw new { fail: CodeError, error: EnvironmentError, skip: UsageError, pass: Error }[verdict.status](
        verdict.message,
      );
    return {
      release: job.kernel.release,
      async start() {
        if (closing) throw new UsageError('this rig is closed');
        return startMachine(job, (step) => {
          const finished = tests.run({ ...selected, test: { ...selected.test, timeout: undefined, steps: [step] } });
          running.add(finished);
          return finished.finally(() => running.delete(finished));
        });
      },
      close,
      [Symbol.asyncDispose]: close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
