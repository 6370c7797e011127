import { defaultArchitecture } from '../../base/architecture.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { checkFinishedKernel } from '../../build/kernel/finished-kernel.js';
import { mergeOptions } from '../../build/kernel/kconfig/config.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { type KernelChoice, namesFinishedKernel } from '../../build/kernel/kernel-provider.js';
import { withMatchingCompiler } from '../../build/kernel/prebuilt/distribution-kernel.js';
import { openToolchain } from '../../build/toolchain/toolchain-choice.js';
import { optionsFor } from '../../spec/project/kconfig-option.js';
import type { Project } from '../../spec/project/project.js';
import type { RunnerSpec } from '../../spec/project/runners.js';
import { optionsIfPossible, optionsLacking } from '../needed-options.js';
import type { Condition, Demands, Launcher, Machine, MachinePlan, Target } from '../target.js';
import { runnerCmdline } from './boot/kexec.js';
import { permits } from './fitness.js';
import type { LeasedBoot } from './leased-boot.js';
import { ownKernel } from './own-kernel.js';
import { describeNoise } from './quiet.js';
import { type Runner, shareRunner } from './runner.js';
import type { RunnerFacts } from './ssh/runner-facts.js';
import { startTestRun } from './test-run.js';
import { runnerUserlands, type UserlandSource, userlandSourceOf } from './userland/runner-userland.js';

/** The default profiles on a runner. The usual default has no drivers for real hardware, and `timing` has no WARN. */
const runnerProfiles = { functional: 'defconfig', timing: 'timing' };

const plainTest: Demands = { modules: [], inTree: [], cpus: 1, timed: false };

function unmetDemand(spec: RunnerSpec, own: RunnerFacts, plan: MachinePlan, { cpus }: Demands): string | undefined {
  if (cpus > own.cpus.length) return `needs ${cpus} CPUs, and the runner ${spec.name} has ${own.cpus.length}`;
  const words = own.cmdline.split(/\s+/);
  const lacking = spec.mode === 'as-is' && plan.cmdline.split(/\s+/).find((word) => word && !words.includes(word));
  return lacking ? `needs ${lacking} on the kernel's command line, and ${spec.name} was booted without` : undefined;
}

async function leaseSameKernel(runner: Runner, expected: RunnerFacts): Promise<LeasedBoot> {
  const leased = await runner.leaseOwnKernel();
  if (leased.own.version === expected.version && leased.own.cmdline === expected.cmdline) return leased;
  throw new EnvironmentError(`the runner ${runner.spec.name} has rebooted into another kernel: ${leased.own.version}`);
}

/** Creates the launcher of one test. Its `info` and `notes` describe its latest machine. */
function launcherFor(
  runner: Runner,
  own: RunnerFacts,
  { plan, demands, group, userland }: { plan: MachinePlan; demands: Demands; group: object; userland?: UserlandSource },
  { signal }: BuildContext,
): Launcher {
  const { spec } = runner;
  const { kernel, root: initramfs } = plan;
  const info = { name: spec.name, virtual: own.virtual, processor: own.processor };
  const text = 'without "allow: [tuning]", a program that crashes in a pipeline or in the background goes unseen';
  const notes = [
    ...(own.virtual ? [`the runner ${spec.name} is a virtual machine`] : []),
    ...(permits(spec, own, 'tuning') ? [] : [{ code: 'unchecked', text } as const]),
  ];
  const cmdline = runnerCmdline(spec, own, kernel, plan.cmdline, demands.timed && demands.cpus === 1);

  async function start(): Promise<Machine> {
    const turn = await runner.turn();
    Object.assign(launcher, { info, notes });
    let ended = false;
    const onEnd = (condition: Condition): void => {
      if (!ended && condition !== 'clean') runner.leave(condition);
      ended = true;
      turn[Symbol.dispose]();
    };
    try {
      const request = { kernel, cmdline, group, once: demands.timed ? launcher : undefined };
      const leased = await (spec.mode === 'boot' ? runner.leaseBoot(request) : leaseSameKernel(runner, own));
      const { tag: boot = leased.own.boot, cmdline: words } = leased.booted ?? { cmdline: leased.own.cmdline };
      launcher.info = { ...info, cmdline: words, boot };
      const onQuiet: Parameters<typeof startTestRun>[0]['onQuiet'] = (quiet) => {
        const noise = describeNoise(quiet);
        launcher.info = { ...launcher.info, quiet };
        launcher.notes = noise ? [...notes, `not quiet: ${noise}`] : notes;
      };
      return await startTestRun({ leased, initramfs, userland, demands, signal, onQuiet, onEnd });
    } catch (error) {
      onEnd('unknown');
      throw error;
    }
  }

  const exclusive = spec.mode === 'boot' ? `${kernel.id} ${cmdline}` : kernel.id;
  const can = { isolate: false, attachDevices: false, discardKernel: !!kernel.tree, judgeTimes: !own.virtual };
  const launcher: Launcher = { info, can, slowdown: 1, notes, exclusive, forTest: () => launcher, start };
  return launcher;
}

/** The target for a bare-metal runner. The runner is not contacted until a test needs it. */
export function metalTarget(
  spec: RunnerSpec,
  choice: KernelChoice,
  project: Project,
  context: BuildContext,
): Target & AsyncDisposable {
  const share = shareRunner(spec, context);
  const { runner } = share;
  let running: Promise<Kernel> | undefined;

  async function openRunning(): Promise<Kernel> {
    const kernel = await ownKernel(runner, await openToolchain(choice, project, context), context);
    if (project.patches.length > 0)
      context.progress.note(`${spec.name} runs its own kernel, so the project's patches are left out`);
    return withMatchingCompiler(kernel, choice.toolchain !== undefined, context);
  }

  const target: Target & AsyncDisposable = {
    userlands: runnerUserlands,
    defaultProfiles: spec.mode === 'boot' && !namesFinishedKernel(choice, project) ? runnerProfiles : undefined,
    needs: async () => ({ required: spec.kconfig }),
    async kernel(profile, options, provider): Promise<Kernel> {
      // Find out that a runner is unusable now, rather than after minutes of building.
      await runner.facts();
      if (spec.mode === 'as-is') {
        running ??= openRunning();
        const defining = optionsFor(defaultArchitecture, profile?.defining ?? []);
        checkFinishedKernel(await running, mergeOptions([...defining, ...options]));
        return { ...(await running), profile: profile?.name };
      }
      const stated = profile ?? { options: [] };
      const needed = [
        ...optionsLacking(stated, 'runner.config'),
        ...optionsIfPossible(stated, 'runner-optional.config'),
      ];
      return provider(profile?.name, [...needed, ...spec.kconfig, ...options]);
    },

    async prepare(plan: MachinePlan): Promise<Launcher> {
      const own = await runner.facts();
      const userland = await userlandSourceOf(plan, context);
      const launcherOf = (demands: Demands): Launcher =>
        launcherFor(runner, own, { plan, demands, group: plan.kernel, userland }, context);
      function forTest(demands: Demands): Launcher | string {
        const [module] = [...demands.modules, ...demands.inTree];
        if (module !== undefined && !permits(spec, own, 'modules')) {
          throw new UsageError(
            `${module} would be loaded into the kernel that kernrig itself runs on; to allow that, give the runner ${spec.name} "allow: [modules]"`,
          );
        }
        return unmetDemand(spec, own, plan, demands) ?? launcherOf(demands);
      }
      return Object.assign(launcherOf(plainTest), { forTest });
    },

    [Symbol.asyncDispose]: () => share[Symbol.asyncDispose]() as Promise<void>,
  };
  return target;
}
