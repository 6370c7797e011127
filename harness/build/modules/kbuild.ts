import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CodeError } from '../../base/errors.js';
import { readIfThere } from '../../host/whole-file.js';
import type { BuildContext } from '../context.js';
import { moduleNameOf } from '../kernel/in-tree-modules.js';
import type { Kernel } from '../kernel/kernel.js';
import { headerFolders } from '../kernel/kernel-headers.js';
import { make } from '../toolchain/make.js';
import { MissingOptions, ModuleBuildError } from './build-error.js';
import { keepProbes, rememberedProbes } from './compiler-probes.js';
import { withGcov } from './coverage-notes.js';
import { hookReferences, instrumentedBuild } from './instrument/instrument.js';
import type { ModuleRecipe } from './module-copy.js';
import { diagnoseBuild } from './module-hints.js';
import type { ModuleBuild } from './own-steps.js';
import { buildTheRest, plannedModules } from './partial-build.js';

// A tail call, such as a final kfree(), would leave the module out of a finding's stack trace.
export const flags = 'KCFLAGS=-g -fno-optimize-sibling-calls';

/** BTF would need pahole and vmlinux, and a module loads without it. This affects only make, not the C code. */
export const withoutBtf = 'CONFIG_DEBUG_INFO_BTF_MODULES=';

/** Gives a module's debug information all types and variables, even if the kernel's has few. This too affects only make. */
export const withAllTypes = 'CONFIG_DEBUG_INFO_REDUCED=';

/**
 * With allocation profiling, a call of kmalloc() compiles only if KBUILD_MODNAME is defined. A module's feature tests
 * often call the compiler without it, and would then take the allocator's functions for absent.
 */
const fallbackName = '#ifndef KBUILD_MODNAME\n#define KBUILD_MODNAME "unnamed"\n#endif\n';

export const gcovArgs = (kernel: Kernel): string[] => (kernel.coverage ? [withGcov] : []);

/** Runs Kbuild, and returns the paths of the modules. A module may fail only if `recipe.only` does not name it. */
export async function runKbuild(
  { folder, kernel, imports, only }: ModuleRecipe,
  build: ModuleBuild,
  variables: string[],
  context: BuildContext,
): Promise<string[]> {
  const { copy, headers } = build;
  const importsFile = join(dirname(copy), 'imports.symvers');
  if (readIfThere(importsFile) !== imports) writeFileSync(importsFile, imports);
  const preambleFile = join(dirname(copy), 'preamble.h');
  const preamble = (kernel.config.has('MEM_ALLOC_PROFILING') ? fallbackName : '') + hookReferences(imports);
  if (readIfThere(preambleFile) !== preamble) writeFileSync(preambleFile, preamble);
  const instrumented = instrumentedBuild(kernel);
  const included = preamble ? [`-include ${preambleFile}`] : [];
  const cflags = [flags, ...included, ...(instrumented?.cflags ?? [])].join(' ');
  // Kbuild is called on the copy, never the folder's own targets, which may install hooks or run insmod.
  const args = ['--keep-going', '-C', headers, `M=${copy}`, ...variables, cflags, withoutBtf, withAllTypes];
  args.push(...gcovArgs(kernel), ...(instrumented?.variables ?? []), `KBUILD_EXTRA_SYMBOLS=${importsFile}`);
  args.push(...rememberedProbes(headers, copy));
  const reads = [...headerFolders(headers), importsFile, preambleFile, ...(instrumented?.reads ?? [])];
  async function kbuild(targets: string[]): Promise<void> {
    const warnings = await make({ ...build, args: [...args, ...targets], reads, output: copy }, context);
    // The plain build has shown the module's own warnings.
    for (const warning of instrumented ? [] : warnings) context.progress.note(warning);
  }

  try {
    await kbuild(['modules']);
    keepProbes(copy);
    return (readIfThere(join(copy, 'modules.order'))?.match(/.+/g) ?? []).map((path) => path.replace(/\.k?o$/, '.ko'));
  } catch (error) {
    if (!(error instanceof CodeError)) throw error;
    const rest = await buildTheRest(copy, kbuild);
    const built = rest.map(moduleNameOf);
    if (only?.every((name) => built.includes(name))) return rest;
    const { hints, options } = await diagnoseBuild(build, kernel, imports, context);
    const partial = built.length > 0 ? { folder, built } : undefined;
    if (partial) {
      const failed = plannedModules(copy)
        .filter((path) => !rest.includes(path))
        .map(moduleNameOf);
      hints.push(
        `hint: ${failed.join(', ')} failed; a suite can use the folder's other modules with "only: [${built.join(', ')}]"`,
      );
    }
    const message = [error.message, ...hints].join('\n');
    throw options.length > 0 ? new MissingOptions(message, options, partial) : new ModuleBuildError(message, partial);
  }
}
