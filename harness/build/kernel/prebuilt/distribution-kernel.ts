import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isNative } from '../../../base/architecture.js';
import { EnvironmentError, UsageError } from '../../../base/errors.js';
import type { KernelSource } from '../../../spec/project/kernel-source.js';
import type { BuildContext } from '../../context.js';
import { withoutBtf } from '../../modules/kbuild.js';
import { firstError } from '../../toolchain/make.js';
import { attemptTool, findToolchain, kbuildVariables, type Toolchain } from '../../toolchain/toolchain.js';
import type { Kernel } from '../kernel.js';
import { headerFolders } from '../kernel-headers.js';
import { hostInstallation, openInstalledKernel } from './installed.js';
import { prebuiltInstallation } from './unpack.js';

/** The versioned name of the compiler that built a kernel, such as `gcc-14`. */
function compilerName({ config }: Kernel): string {
  const family = config.has('CC_IS_CLANG') ? 'clang' : 'gcc';
  return `${family}-${Math.floor(Number(config.get(`${family.toUpperCase()}_VERSION`)) / 10_000)}`;
}

function sameCompiler(toolchain: Toolchain, kernel: Kernel): boolean {
  const [family, major] = compilerName(kernel).split('-');
  return new RegExp(`${family}\\S* ${major}\\.`).test(toolchain.description);
}

/**
 * Headers may need their own distribution's compiler and libc. Build an empty module first, so that a mismatch is not
 * blamed on the user's module.
 */
async function tryEmptyModule(kernel: Kernel, headers: string, context: BuildContext): Promise<void> {
  const { toolchain, release } = kernel;
  const label = `an empty module for ${release}`;
  await context.cache.artifact({ kind: 'trial', label, inputs: [kernel.headersId, toolchain.id] }, async (draft) => {
    writeFileSync(join(draft, 'Kbuild'), 'obj-m := empty.o\n');
    writeFileSync(join(draft, 'empty.c'), '#include <linux/module.h>\nMODULE_LICENSE("GPL");\n');
    const args = [...kbuildVariables(toolchain), '-C', headers, `M=${draft}`, withoutBtf, 'modules'];
    const options = { reads: headerFolders(headers), writes: [draft], signal: context.signal };
    const { exitCode, stderr } = await attemptTool(toolchain, 'make', args, options);
    if (exitCode === 0) return {};
    throw new EnvironmentError(
      `${toolchain.description} cannot build even an empty module for ${release}, which was built by ${kernel.builtWith}; ` +
        `pass a --toolchain with ${compilerName(kernel)}, or take a kernel of this host's own distribution:\n` +
        firstError(stderr.trim().split('\n')),
    );
  });
}

/** Switches to the compiler that built the kernel, if it is installed and the user chose no toolchain. */
export async function withMatchingCompiler(kernel: Kernel, askedFor: boolean, context: BuildContext): Promise<Kernel> {
  const { toolchain } = kernel;
  if (!askedFor && !sameCompiler(toolchain, kernel)) {
    kernel.toolchain = await findToolchain(compilerName(kernel), toolchain.arch, context).catch((error) => {
      if (error instanceof EnvironmentError) return toolchain;
      throw error;
    });
  }
  return {
    ...kernel,
    async headers(): Promise<string> {
      if (kernel.config.has('MODULE_SIG_FORCE'))
        throw new UsageError(`${kernel.source} loads only modules that its distribution signed`);
      const headers = await kernel.headers();
      if (!sameCompiler(kernel.toolchain, kernel)) await tryEmptyModule(kernel, headers, context);
      return headers;
    },
  };
}

export async function openDistributionKernel(
  source: KernelSource & { type: 'prebuilt' | 'host' },
  toolchain: Toolchain,
  askedFor: boolean,
  context: BuildContext,
): Promise<Kernel> {
  if (!isNative(toolchain.arch) && (source.type === 'host' || !source.file))
    throw new UsageError(
      `${source.text} is a kernel for this host; for ${toolchain.arch.name}, give --kernel a source`,
    );
  const installed = source.type === 'host' ? hostInstallation() : await prebuiltInstallation(source, context);
  const kernel = { ...openInstalledKernel(installed, toolchain, context), distributed: true };
  return withMatchingCompiler(kernel, askedFor, context);
}
