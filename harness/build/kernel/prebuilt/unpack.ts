import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../../../base/digest.js';
import { displayPath } from '../../../base/display-path.js';
import { EnvironmentError, UsageError } from '../../../base/errors.js';
import { scratchFolder } from '../../../host/scratch.js';
import { capture } from '../../../host/subprocess.js';
import type { KernelSource } from '../../../spec/project/kernel-source.js';
import type { BuildContext } from '../../context.js';
import { openApt } from '../../sources/apt.js';
import { type Installation, imagePaths, modulePaths } from './installed.js';
import { type KernelPackage, packagesFromApt, packagesFromFile, queryFor } from './packages.js';

const subfolders = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

/** The release whose image lies under a folder. */
function releaseIn(root: string): string | undefined {
  const inBoot = subfolders(join(root, 'boot')).map((name) => name.replace(/^vmlinuz-/, ''));
  const inModules = modulePaths('').flatMap((folder) => subfolders(join(root, folder)));
  return [...inBoot, ...inModules].find((release) => imagePaths(release).some((it) => existsSync(join(root, it))));
}

/**
 * Makes `folder` a relocatable headers folder for the files under its `packages/`. Debian splits its headers over
 * several folders, and their Makefile uses absolute paths.
 */
function relocateHeaders(folder: string, release: string): void {
  const installed = `/usr/src/linux-headers-${release}`;
  const unpacked = `packages${installed}`;
  const makefile = readFileSync(join(folder, unpacked, 'Makefile'), 'utf8');
  const rewritten = /^include \/usr\/src\//m.test(makefile);
  for (const name of readdirSync(join(folder, unpacked)))
    if (name !== 'Makefile' || !rewritten) symlinkSync(join(unpacked, name), join(folder, name));
  if (!rewritten) return;
  const lines = makefile.replaceAll(installed, '$(headers_here)').replaceAll('/usr/src/', '$(headers_here)/packages$&');
  writeFileSync(join(folder, 'Makefile'), `headers_here := $(realpath $(dir $(lastword $(MAKEFILE_LIST))))\n${lines}`);
}

/** Unpacks a distribution's kernel into the cache, and runs no package script. Headers are fetched on first use. */
export async function prebuiltInstallation(
  { package: name, file }: KernelSource & { type: 'prebuilt' },
  context: BuildContext,
): Promise<Installation> {
  const { image, headers, suites } = await (file ? packagesFromFile(file, context) : packagesFromApt(name, context));
  const source = `prebuilt:${file ? displayPath(file) : name} (${image[0]?.version})`;

  async function download(packages: KernelPackage[], folder: string): Promise<string[]> {
    using apt = await openApt(context, suites);
    await queryFor(name, context).dropOnFailure(apt.download(packages, folder));
    return readdirSync(folder).map((it) => join(folder, it));
  }

  async function extract(packages: KernelPackage[], draft: string, what: string): Promise<string> {
    await using scratch = await scratchFolder(draft);
    const files = file ? packages.flatMap((it) => it.file ?? []) : await download(packages, scratch.path);
    using _task = context.progress.task(`unpacking ${what}`);
    const root = join(draft, 'packages');
    for (const deb of files) await capture('dpkg-deb', ['--extract', deb, root], { signal: context.signal });
    return root;
  }

  const sums = (packages: KernelPackage[]): string[] => packages.map(({ sha256 }) => sha256);
  const recipe = { kind: 'prebuilt', label: source, inputs: sums(image) };
  const { folder, facts } = await context.cache.artifact(recipe, async (draft) => {
    const release = releaseIn(await extract(image, draft, source));
    if (!release) throw new UsageError(`${source} holds no kernel image`);
    return { release };
  });
  const { release } = facts;
  const headersId = digest(sums(headers));
  return {
    root: join(folder, 'packages'),
    release,
    source,
    headersId,
    async headers(): Promise<string> {
      if (headers.length === 0) {
        const where = file
          ? `there is no linux-headers-${release}_*.deb beside it`
          : `apt has no linux-headers-${release}`;
        throw new (file ? UsageError : EnvironmentError)(`modules cannot be built for ${source}: ${where}`);
      }
      const label = `the headers of ${release}`;
      const unpacked = await context.cache.artifact({ kind: 'headers', label, inputs: [headersId] }, async (draft) => {
        await extract(headers, draft, label);
        relocateHeaders(draft, release);
        return {};
      });
      return unpacked.folder;
    },
  };
}
