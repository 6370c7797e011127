import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { type Architecture, defaultArchitecture } from '../../base/architecture.js';
import { digest, digestFile } from '../../base/digest.js';
import { UsageError } from '../../base/errors.js';
import { readIfThere } from '../../host/whole-file.js';
import type { KconfigOption } from '../../spec/project/kconfig-option.js';
import { formatPosition } from '../../spec/yaml/problems.js';
import { suitsKbuild } from '../cache/location.js';
import type { BuildContext } from '../context.js';
import { isKernelTree } from '../sources/folder.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import { compiledModules, openInTreeModules } from './in-tree-modules.js';
import { hasOption, type KernelConfig, parseConfig } from './kconfig/config.js';
import { DroppedOption } from './kconfig/configure.js';
import { namesInConfig } from './kconfig/near-miss.js';
import type { Bus, Kernel } from './kernel.js';

/** Without these built in, the agent cannot start or read the log. */
const essentials = ['BLK_DEV_INITRD', 'BINFMT_ELF', 'DEVTMPFS', 'PROC_FS', 'SYSFS', 'PRINTK', 'FUTEX', 'SIGNALFD'];

/** Chooses the bus for the agent's virtio port, and refuses a kernel that cannot run the agent. */
export function busFor(config: KernelConfig, arch: Architecture, source: string, preferred: Bus): Bus {
  const lacking = (bus: Bus): string[] => {
    // A PC describes its devices through ACPI, and needs none of them named on the command line.
    const machine = arch.essentials.flatMap((name) =>
      bus === 'pci' && name.startsWith('VIRTIO_MMIO') ? ['ACPI'] : [name],
    );
    const drivers = [`VIRTIO_${bus.toUpperCase()}`, 'VIRTIO_CONSOLE'];
    return [
      ...[...essentials, ...machine].filter((name) => config.get(name) !== 'y'),
      ...drivers.filter((name) => !config.has(name)),
    ];
  };
  const bus = ([preferred, 'mmio', 'pci'] as const).find((it) => lacking(it).length === 0);
  if (bus) return bus;
  const options = lacking(preferred).map((name) => `CONFIG_${name}=y`);
  throw new UsageError(`${source} cannot run kernrig's agent on ${arch.name}; build it with ${options.join(' ')}`);
}

export function compilerOf(config: KernelConfig): string {
  return config.get('CC_VERSION_TEXT')?.replaceAll('"', '') ?? 'unknown';
}

/** Returns the build folder if `path` is an `O=` folder or a kernel image inside one. */
export function finishedBuildAt(path: string, { imagePath }: Architecture = defaultArchitecture): string | undefined {
  if (path.endsWith(`/${imagePath}`)) return path.slice(0, -imagePath.length - 1);
  return existsSync(join(path, '.config')) && !isKernelTree(path) ? path : undefined;
}

/** Opens a kernel that the user built, in place. */
export function openFinishedKernel(folder: string, toolchain: Toolchain, context: BuildContext): Kernel {
  const { imagePath } = toolchain.arch;
  const at = (path: string): string => join(folder, path);
  for (const needed of [imagePath, '.config', 'include/config/kernel.release']) {
    if (!existsSync(at(needed))) throw new UsageError(`${folder} is not a finished build: it has no ${needed}`);
  }
  // auto.conf is what was compiled; .config may have been edited since.
  const compiled = readIfThere(at('include/config/auto.conf')) ?? '';
  const stated = parseConfig(readFileSync(at('.config'), 'utf8'));
  const config = new Map(
    [...parseConfig(compiled)].map(([name, value]) => [
      name,
      stated.get(name)?.startsWith('"') && !value.startsWith('"') ? `"${value}"` : value,
    ]),
  );
  const release = readFileSync(at('include/config/kernel.release'), 'utf8').trim();
  const id = digestFile(at(imagePath));
  const sourceFolder = realpathSync(existsSync(at('source')) ? at('source') : folder);
  return {
    id,
    release,
    source: folder,
    toolchain,
    builtWith: compilerOf(config),
    image: at(imagePath),
    vmlinux: existsSync(at('vmlinux')) ? at('vmlinux') : undefined,
    config,
    optionNames: () => namesInConfig(readFileSync(at('.config'), 'utf8')),
    bus: busFor(config, toolchain.arch, folder, 'mmio'),
    inTreeModules: openInTreeModules({ release, folder, list: compiledModules }, context),
    headersId: digest(id, compiled, readIfThere(at('Module.symvers'))),
    async headers(): Promise<string> {
      if (!suitsKbuild(realpathSync(folder)))
        throw new UsageError(`Kbuild cannot build modules against "${folder}"; move it to a path without spaces`);
      if (!existsSync(at('Module.symvers')))
        throw new UsageError(`${folder} has no Module.symvers; run "make modules" there`);
      return folder;
    },
    debugFolders: [sourceFolder, realpathSync(folder)],
    sourceFolder: isKernelTree(sourceFolder) ? sourceFolder : undefined,
    readSource: (path) => readIfThere(join(sourceFolder, path)),
  };
}

/** A whole profile may differ in dozens of options. */
const maxShown = 8;

/** Refuses a finished kernel that lacks a wanted option, since its config cannot be changed. */
export function checkFinishedKernel(kernel: Kernel, options: readonly KconfigOption[]): void {
  const lines = options
    .filter((option) => !option.optional && !hasOption(kernel.config, option))
    .map(
      ({ at, name, value }) =>
        `${formatPosition(at)}: CONFIG_${name}=${value} is asked for, and it has ${kernel.config.get(name) ?? 'n'}`,
    );
  if (lines.length === 0) return;
  const advice = 'give --kernel a source tree, name no profile, or move the options under "requires" to skip instead';
  if (lines.length > maxShown + 1) lines.splice(maxShown, lines.length, `and ${lines.length - maxShown} more`);
  throw new DroppedOption(
    [`${kernel.source} is a finished kernel and cannot take options; ${advice}`, ...lines].join('\n'),
  );
}
