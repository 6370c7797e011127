import { resolve } from 'node:path';
import { architectureNamed } from '../../base/architecture.js';
import { UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { type KernelChoice, type KernelProvider, openKernelProvider } from '../../build/kernel/kernel-provider.js';
import type { TestEnvironment } from '../../run/plan/prepare.js';
import type { Cell } from '../../spec/project/cell.js';
import { parseKernelSource } from '../../spec/project/kernel-source.js';
import type { Project } from '../../spec/project/project.js';
import { parseUserland } from '../../spec/suite/userland.js';
import { checkAccelerator } from '../../target/qemu/accelerator.js';
import { type KernelOptions, type MachineOptions, readOption } from './options.js';
import { type KernelUse, openTargets } from './targets.js';

/** Parses the options that choose a kernel. Call it early to reject wrong values before anything is built. */
export function kernelChoice(
  { kernel, patch, kconfig, arch, toolchain, profile }: KernelOptions,
  project: Project,
): KernelChoice {
  if (profile !== undefined) project.profiles.get(profile);
  return {
    kernel: kernel === undefined ? undefined : readOption('--kernel', () => parseKernelSource(kernel, process.cwd())),
    patch: patch?.map((file) => resolve(file)),
    kconfig: kconfig && resolve(kconfig),
    arch: readOption('--arch', () => architectureNamed(arch)),
    toolchain,
  };
}

/** Fetches the kernel's source only when the first kernel is requested. */
export function lazyKernels(choice: KernelChoice, project: Project, context: BuildContext): KernelProvider {
  let provider: Promise<KernelProvider> | undefined;
  return async (...wanted) => {
    provider ??= openKernelProvider(choice, project, context);
    return (await provider)(...wanted);
  };
}

/** Provides the kernels and targets that the options ask for. Nothing is fetched or started until a test needs it. */
export function openEnvironment(
  options: MachineOptions & { cell?: Cell },
  project: Project,
  context: BuildContext,
  use: KernelUse & Pick<TestEnvironment, 'keepGoing'> = {},
): TestEnvironment & AsyncDisposable {
  const { profile, cmdline, leaks, clock, accel, cell, userland, packages } = options;
  if (clock === 'instructions' && accel === 'kvm')
    throw new UsageError('--clock instructions needs the emulator; leave out --accel kvm');
  const named = userland === undefined ? undefined : readOption('--userland', () => parseUserland(userland));
  const choice = kernelChoice(options, project);
  if (choice.arch) checkAccelerator(accel, choice.arch);
  return {
    kernels: lazyKernels(choice, project, context),
    profiles: project.profiles,
    ...openTargets(options, choice, use, project, context),
    arch: choice.arch,
    profile,
    cmdline,
    leaks,
    userland: packages ? { packages } : named,
    clock,
    cell,
    keepGoing: use.keepGoing,
  };
}
