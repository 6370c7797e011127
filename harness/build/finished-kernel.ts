import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../errors.js';
import type { KconfigOption } from '../spec/kconfig-option.js';
import { formatPosition } from '../spec/problems.js';
import { suitsKbuild } from './cache/location.js';
import { digest, digestFile } from './digest.js';
import { holds, parseConfig } from './kconfig/config.js';
import { imagePath, type Kernel } from './kernel.js';
import { readIfThere } from './source-tree.js';
import { isKernelTree } from './sources/folder.js';
import type { Toolchain } from './toolchain.js';

/** Without these built in, the agent cannot start, be reached, or read the log. */
const essentials = [
  'X86_64',
  'BLK_DEV_INITRD',
  'BINFMT_ELF',
  'DEVTMPFS',
  'PROC_FS',
  'SYSFS',
  'PRINTK',
  'FUTEX',
  'SIGNALFD',
  'SERIAL_8250_CONSOLE',
  'VIRTIO_MMIO',
  'VIRTIO_MMIO_CMDLINE_DEVICES',
  'VIRTIO_CONSOLE',
];

/** The build folder that a path stands for: an `O=` folder, or the one around a bzImage. */
export function finishedBuildAt(path: string): string | undefined {
  if (path.endsWith(`/${imagePath}`)) return path.slice(0, -imagePath.length - 1);
  return existsSync(join(path, '.config')) && !isKernelTree(path) ? path : undefined;
}

/** A kernel that the user built, used where it lies. */
export function openFinishedKernel(folder: string, toolchain: Toolchain): Kernel {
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
  const lacking = essentials.filter((name) => config.get(name) !== 'y').map((name) => `CONFIG_${name}=y`);
  if (lacking.length > 0)
    throw new UsageError(`${folder} cannot run kernrig's agent; build it with ${lacking.join(' ')}`);
  const id = digestFile(at(imagePath));
  const sourceFolder = realpathSync(existsSync(at('source')) ? at('source') : folder);
  return {
    id,
    release: readFileSync(at('include/config/kernel.release'), 'utf8').trim(),
    source: folder,
    toolchain,
    builtWith: config.get('CC_VERSION_TEXT')?.replaceAll('"', '') ?? 'unknown',
    image: at(imagePath),
    vmlinux: existsSync(at('vmlinux')) ? at('vmlinux') : undefined,
    config,
    headersId: digest(id, compiled, readIfThere(at('Module.symvers'))),
    async headers(): Promise<string> {
      if (!suitsKbuild(realpathSync(folder)))
        throw new UsageError(`Kbuild cannot build modules against "${folder}"; move it to a path without spaces`);
      if (!existsSync(at('Module.symvers')))
        throw new UsageError(`${folder} has no Module.symvers; run "make modules" there`);
      return folder;
    },
    debugFolders: [sourceFolder, realpathSync(folder)],
    readSource: (path) => readIfThere(join(sourceFolder, path)),
  };
}

/** Refuses a finished kernel that lacks an option, since it cannot be given one. */
export function checkFinishedKernel(kernel: Kernel, options: readonly KconfigOption[]): void {
  const lines = options
    .filter((option) => !holds(kernel.config, option))
    .map(
      ({ at, name, value }) =>
        `${formatPosition(at)}: CONFIG_${name}=${value} is asked for, and it has ${kernel.config.get(name) ?? 'n'}`,
    );
  if (lines.length === 0) return;
  const advice = 'give --kernel a source tree, or move the options under "requires" to skip instead';
  throw new UsageError(
    [`${kernel.source} is a finished kernel and cannot take options; ${advice}`, ...lines].join('\n'),
  );
}
