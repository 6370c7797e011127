import { defaultArchitecture } from '../../base/architecture.js';
import { UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { type KernelChoice, namesFinishedKernel } from '../../build/kernel/kernel-provider.js';
import { readUserConfig } from '../../build/kernel/user-config.js';
import type { TestEnvironment } from '../../run/plan/prepare.js';
import type { Project } from '../../spec/project/project.js';
import type { RunnerSpec } from '../../spec/project/runners.js';
import { suggest } from '../../spec/yaml/problems.js';
import { metalTarget } from '../../target/metal/metal-target.js';
import { qemuTarget } from '../../target/qemu/qemu-target.js';
import type { MachineOptions } from './options.js';

export interface KernelUse {
  /** Whether the command can use the kernel that a runner is already running. A command that compares kernels cannot. */
  anyKernel?: boolean;
}

/** Returns the runner that `--target` names, or undefined for QEMU. */
export function runnerNamed(name: string | undefined, { runners = [] }: Project): RunnerSpec | undefined {
  const runner = runners.find((it) => it.name === name);
  if (runner || name === undefined || name === 'qemu') return runner;
  const names = ['qemu', ...runners.map((it) => it.name)];
  throw new UsageError(
    `--target cannot be "${name}", which is not under "runners" in kernrig.yaml${suggest(name, names)}`,
  );
}

/** Returns the reason why a runner cannot honour the options, if there is one. */
function conflict(
  { mode }: RunnerSpec,
  options: MachineOptions,
  choice: KernelChoice,
  use: KernelUse,
): string | undefined {
  if (options.clock === 'instructions') return 'cannot count instructions; leave out --clock';
  if (choice.arch && choice.arch !== defaultArchitecture) return `cannot run ${choice.arch.name}`;
  if (mode === 'boot') return undefined;
  const flag = (['kernel', 'kconfig', 'patch'] as const).find((name) => options[name] !== undefined);
  const wanted = flag ? `take --${flag}` : !use.anyKernel && 'serve this command';
  return wanted ? `runs its own kernel, and so cannot ${wanted}; that needs "mode: boot"` : undefined;
}

/** Opens the targets for tests. Without `--target`, timing suites go to the first suitable runner and the rest to QEMU. */
export function openTargets(
  options: MachineOptions,
  choice: KernelChoice,
  use: KernelUse,
  project: Project,
  context: BuildContext,
): Pick<TestEnvironment, 'target' | 'timingTarget'> & AsyncDisposable {
  const named = runnerNamed(options.target, project);
  const why = named && (conflict(named, options, choice, use) ?? (options.cold && 'cannot take --cold'));
  if (why) throw new UsageError(`the runner ${named.name} ${why}`);
  const fallback = project.runners?.find((it) => !conflict(it, options, choice, use));
  const spec = options.target === undefined ? fallback : named;
  const metal = spec && metalTarget(spec, choice, project, context);
  // A finished kernel and the user's own .config get no default profile; only a suite or an option can name one.
  const isGiven = namesFinishedKernel(choice, project) || readUserConfig(choice.kconfig).whole;
  const defaultProfiles = isGiven ? undefined : project.defaultProfiles;
  const target = (named && metal) ?? { ...qemuTarget(options, context), defaultProfiles };
  return {
    target,
    timingTarget: options.target === undefined ? metal : target,
    async [Symbol.asyncDispose](): Promise<void> {
      await metal?.[Symbol.asyncDispose]();
    },
  };
}
