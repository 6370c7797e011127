import { accessSync, constants, existsSync, readFileSync, realpathSync } from 'node:fs';
import { release as runningRelease } from 'node:os';
import { join } from 'node:path';
import { digest, digestFile } from '../../../base/digest.js';
import { EnvironmentError } from '../../../base/errors.js';
import { packageManager } from '../../../host/tools.js';
import { readIfThere } from '../../../host/whole-file.js';
import type { BuildContext } from '../../context.js';
import type { Toolchain } from '../../toolchain/toolchain.js';
import { busFor, compilerOf } from '../finished-kernel.js';
import { installedModules, openInTreeModules } from '../in-tree-modules.js';
import { parseConfig } from '../kconfig/config.js';
import { namesInConfig } from '../kconfig/near-miss.js';
import type { Kernel } from '../kernel.js';

/** A kernel whose files lie under `root` as a distribution installs them. */
export interface Installation extends Pick<Kernel, 'release' | 'source' | 'headersId' | 'headers'> {
  root: string;
}

export const modulePaths = (release: string): string[] => [`usr/lib/modules/${release}`, `lib/modules/${release}`];

const beside = (release: string, name: string): string[] => modulePaths(release).map((it) => `${it}/${name}`);

export const imagePaths = (release: string): string[] => [`boot/vmlinuz-${release}`, ...beside(release, 'vmlinuz')];

function firstUnder(root: string, paths: string[]): string | undefined {
  return paths.map((path) => join(root, path)).find((path) => existsSync(path));
}

export function openInstalledKernel(installed: Installation, toolchain: Toolchain, context: BuildContext): Kernel {
  const { root, ...identity } = installed;
  const { release, source } = identity;
  const image = firstUnder(root, imagePaths(release));
  const configs = [`boot/config-${release}`, ...beside(release, 'config'), ...beside(release, 'build/.config')];
  const configFile = firstUnder(root, configs);
  if (!image || !configFile)
    throw new EnvironmentError(`${source} has no /boot/${image ? 'config' : 'vmlinuz'}-${release}`);
  const config = parseConfig(readFileSync(configFile, 'utf8'));
  const folder = firstUnder(root, modulePaths(release)) ?? join(root, 'lib/modules', release);
  return {
    ...identity,
    id: digestFile(image),
    toolchain,
    builtWith: compilerOf(config),
    image,
    vmlinux: firstUnder(root, [
      `usr/lib/debug/boot/vmlinux-${release}`,
      `usr/lib/debug/lib/modules/${release}/vmlinux`,
    ]),
    config,
    optionNames: () => namesInConfig(readFileSync(configFile, 'utf8')),
    bus: busFor(config, toolchain.arch, source, 'pci'),
    inTreeModules: openInTreeModules({ release, folder, list: installedModules }, context),
    debugFolders: [],
    readSource: () => undefined,
  };
}

/** Finds the files of the host's running kernel. They are only read. */
export function hostInstallation(root = '/', release = runningRelease()): Installation {
  const apt = packageManager() === 'apt';
  const image = firstUnder(root, imagePaths(release));
  if (!image) {
    const places = imagePaths(release).map((path) => join(root, path));
    throw new EnvironmentError(
      `the running kernel, ${release}, has no image at ${places.join(' or ')}; try --kernel ${apt ? 'prebuilt' : 'next'}`,
    );
  }
  try {
    accessSync(image, constants.R_OK);
  } catch {
    const instead = apt ? `, or pass --kernel prebuilt:linux-image-${release}` : '';
    throw new EnvironmentError(`this user may not read ${image}; make it readable${instead}`);
  }
  const build = firstUnder(root, beside(release, 'build'));
  return {
    root,
    release,
    source: 'host',
    headersId: digest(digestFile(image), build && readIfThere(join(build, 'Module.symvers'))),
    async headers(): Promise<string> {
      if (build) return realpathSync(build);
      const wanted = apt ? `linux-headers-${release}` : "the distribution's kernel headers";
      throw new EnvironmentError(`modules cannot be built without /lib/modules/${release}/build; install ${wanted}`);
    },
  };
}
