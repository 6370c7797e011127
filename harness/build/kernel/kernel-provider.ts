import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Architecture, allArchitectures } from '../../base/architecture.js';
import { UsageError } from '../../base/errors.js';
import { packageManager } from '../../host/tools.js';
import { type KconfigOption, optionsFor } from '../../spec/project/kconfig-option.js';
import { type KernelSource, parseKernelSource } from '../../spec/project/kernel-source.js';
import type { Project } from '../../spec/project/project.js';
import type { BuildContext } from '../context.js';
import { type Patch, readPatch, readProjectPatch } from '../patches/patches.js';
import { debianSource } from '../sources/debian.js';
import { folderSource, isKernelTree } from '../sources/folder.js';
import { gitSource } from '../sources/git.js';
import { committedSource } from '../sources/local-git.js';
import type { SourceCode } from '../sources/source-code.js';
import { tarballSource } from '../sources/tarball.js';
import { openToolchain, type ToolchainChoice } from '../toolchain/toolchain-choice.js';
import { checkFinishedKernel, finishedBuildAt, openFinishedKernel } from './finished-kernel.js';
import { mergeOptions } from './kconfig/config.js';
import type { Kernel } from './kernel.js';
import { buildKernel } from './kernel-build.js';
import { isKernelFile, openKernelFile } from './kernel-file.js';
import { type KernelNeeds, mergeNeeds } from './needs.js';
import { openDistributionKernel, withMatchingCompiler } from './prebuilt/distribution-kernel.js';
import { onOwnConfig, readUserConfig } from './user-config.js';

/** The command-line options that choose the kernel. */
export interface KernelChoice extends ToolchainChoice {
  kernel?: KernelSource;
  patch?: string[];
  kconfig?: string;
}

/** Returns the kernel for a profile and extra options. `series` is applied after the other patches. */
export type KernelProvider = (
  profile: string | undefined,
  options: KconfigOption[],
  series?: Patch[],
  needs?: KernelNeeds,
) => Promise<Kernel>;

export function defaultSource(project: Project): KernelSource {
  return project.kernel ?? parseKernelSource(packageManager() === 'apt' ? 'debian' : 'next', '.');
}

/** Whether the chosen kernel is already built, so that no profile applies. */
export function namesFinishedKernel({ kernel, arch }: KernelChoice, project: Project): boolean {
  return finishedName(kernel ?? defaultSource(project), arch) !== undefined;
}

/** What messages call a kernel that is already built. It is undefined for a source. */
function finishedName(source: KernelSource, arch?: Architecture): string | undefined {
  if (source.type === 'prebuilt' || source.type === 'host') return source.text;
  if (source.type !== 'path') return undefined;
  return isKernelFile(source.path) ? source.path : finishedBuildAt(source.path, arch);
}

/** The git sources that each run has resolved, so that all its cells get the same commit. */
const resolved = new WeakMap<BuildContext, Map<string, SourceCode>>();

async function resolveSource(
  source: Exclude<KernelSource, { type: 'prebuilt' | 'host' }>,
  project: Project,
  context: BuildContext,
): Promise<SourceCode> {
  if (source.type === 'debian') return debianSource(source.series, context);
  if (source.type !== 'path') {
    const known = resolved.get(context) ?? new Map<string, SourceCode>();
    const code = known.get(source.text) ?? (await gitSource(source, project.mirrors, context));
    resolved.set(context, known.set(source.text, code));
    return code;
  }
  if (source.commit) return committedSource(source.path, source.commit, context);
  if (statSync(source.path).isFile()) return tarballSource(source.path, context);
  if (!isKernelTree(source.path)) {
    throw new UsageError(
      `${source.path} is neither a kernel's source (with a Kconfig) nor a finished build (with a .config)`,
    );
  }
  const image = allArchitectures.map(({ imagePath }) => join(source.path, imagePath)).find((it) => existsSync(it));
  if (image) context.progress.note(`building from a copy of the source; to boot its own build, pass --kernel ${image}`);
  return folderSource(source.path, context);
}

/** Resolves the source once, so that a branch or `next` means the same commit for the whole run. */
export async function openKernelProvider(
  choice: KernelChoice,
  project: Project,
  context: BuildContext,
): Promise<KernelProvider> {
  const source = choice.kernel ?? defaultSource(project);
  const distributed = source.type === 'prebuilt' || source.type === 'host';
  const finished = finishedName(source, choice.arch);
  if (finished && choice.patch?.length)
    throw new UsageError(`${finished} is a finished kernel and cannot take --patch; give --kernel a source tree`);
  const own = readUserConfig(choice.kconfig);
  if (finished && own.whole)
    throw new UsageError(
      `${finished} is a finished kernel and cannot take a whole .config; give --kernel a source tree`,
    );
  const patches = finished ? [] : [...project.patches.map(readProjectPatch), ...(choice.patch ?? []).map(readPatch)];
  const toolchain = await openToolchain(choice, project, context);

  if (distributed || finished) {
    const askedFor = choice.toolchain !== undefined;
    let kernel: Kernel;
    if (distributed) kernel = await openDistributionKernel(source, toolchain, askedFor, context);
    else if (isKernelFile(finished as string))
      kernel = await withMatchingCompiler(
        await openKernelFile(finished as string, toolchain, context),
        askedFor,
        context,
      );
    else kernel = openFinishedKernel(finished as string, toolchain, context);
    // A saved kernel may have a profile of someone else's project.
    const known = project.profiles.names.includes(kernel.profile ?? '');
    if (project.patches.length > 0)
      context.progress.note(`${finished} is a finished kernel, so the project's patches are left out`);
    return async (profile, options, series = []) => {
      if (series.length > 0)
        throw new UsageError(`${finished} is a finished kernel and cannot take patches; give --kernel a source tree`);
      const fromProfile = profile ? optionsFor(toolchain.arch, project.profiles.get(profile).defining) : [];
      checkFinishedKernel(kernel, mergeOptions([...fromProfile, ...own.options, ...options]));
      return { ...kernel, profile: profile ?? (known ? kernel.profile : undefined) };
    };
  }
  const code = await resolveSource(source, project, context);
  return async (name, options, series = [], needs = {}) => {
    const named = project.profiles.get(name ?? (own.whole ? 'guest' : project.defaultProfiles.functional));
    const profile = own.whole ? onOwnConfig(named, own.whole) : named;
    const kernel = await buildKernel(
      {
        ...{ source: code, patches: [...patches, ...series], profile, toolchain },
        trusted: project.patches.length,
        options: [...own.options, ...options],
        needs: mergeNeeds({ required: [...(own.whole ? profile.options : []), ...own.options] }, needs),
      },
      context,
    );
    return own.whole ? { ...kernel, profile: name } : kernel;
  };
}
