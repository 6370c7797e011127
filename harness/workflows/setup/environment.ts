import { resolve } from 'node:path';
import { architectureNamed } from '../../base/architecture.js';
import { UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { type KernelChoice, type KernelSupply, openKernelSupply } from '../../build/kernel/kernel-supply.js';
import type { KernelOptions, MachineOptions } from '../../cli/options.js';
import type { TestEnvironment } from '../../run/plan/prepare.js';
import { type Axis, type Cell, combine, distinguish } from '../../spec/project/cell.js';
import { parseKernelSource } from '../../spec/project/kernel-source.js';
import type { Project } from '../../spec/project/project.js';
import { checkAccelerator } from '../../target/qemu/accelerator.js';
import { readOption } from './read-option.js';
import { type KernelUse, openTargets } from './targets.js';

/** A command's options where each axis may be repeated. */
export type WithAxes<Options> = Omit<Options, Axis> & Partial<Record<Axis, string[]>>;

/** The options of each cell of a run. */
export function cellsOf<Options extends MachineOptions>(
  options: WithAxes<Options>,
  cells: Cell[] = combine(options),
): (Options & { cell?: Cell })[] {
  return cells.map((cell) => ({ ...options, ...cell, cell: distinguish(cell, cells) }) as Options & { cell?: Cell });
}

/** The kernel that the command line asks for. Wrong options are refused here, before anything is built. */
export function kernelChoice(
  { kernel, patch, arch, toolchain, profile }: KernelOptions,
  project: Project,
): KernelChoice {
  if (profile !== undefined) project.profiles.get(profile);
  return {
    kernel: kernel === undefined ? undefined : readOption('--kernel', () => parseKernelSource(kernel, process.cwd())),
    patch: patch?.map((file) => resolve(file)),
    arch: readOption('--arch', () => architectureNamed(arch)),
    toolchain,
  };
}

/** The kernels and machines that the command line asks for. Nothing is fetched or started until a test needs it. */
export function openEnvironment(
  options: MachineOptions & { cell?: Cell },
  project: Project,
  context: BuildContext,
  use: KernelUse & Pick<TestEnvironment, 'keepGoing'> = {},
): TestEnvironment & AsyncDisposable {
  const { profile, cmdline, leaks, clock, accel, cell } = options;
  if (clock === 'instructions' && accel === 'kvm')
    throw new UsageError('--clock instructions needs the emulator; leave out --accel kvm');
  const choice = kernelChoice(options, project);
  if (choice.arch) checkAccelerator(accel, choice.arch);
  let supply: Promise<KernelSupply> | undefined;
  return {
    async kernels(...wanted) {
      supply ??= openKernelSupply(choice, project, context);
      return (await supply)(...wanted);
    },
    profiles: project.profiles,
    ...openTargets(options, choice, use, project, context),
    arch: choice.arch,
    profile,
    cmdline,
    leaks,
    clock,
    cell,
    keepGoing: use.keepGoing,
  };
}
