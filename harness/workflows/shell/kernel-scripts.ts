import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { digestFile } from '../../base/digest.js';
import { CodeError } from '../../base/errors.js';
import { packageFile } from '../../base/package-files.js';
import type { BuildContext } from '../../build/context.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { headerFolders } from '../../build/kernel/kernel-headers.js';
import { withAllTypes } from '../../build/modules/kbuild.js';
import { firstError } from '../../build/toolchain/make.js';
import { attemptTool, kbuildVariables } from '../../build/toolchain/toolchain.js';

/** The headers outside include/ whose types the scripts use. */
const privateHeaders = ['drivers/base/base.h', 'fs/mount.h', 'kernel/module/internal.h', 'mm/slab.h'];

/** What gdb needs for the kernel's `lx-` commands. */
export interface KernelScripts {
  /** The folder that holds the Python package `linux`. */
  folder: string;
  /** The modules of that package that define commands. */
  modules: string[];
  /** An object with the kernel's types, if vmlinux lacks them. */
  types?: string;
}

/**
 * Builds the kernel's scripts/gdb outside the kernel, which therefore needs no CONFIG_GDB_SCRIPTS. Returns undefined for
 * a kernel whose variables gdb does not know.
 */
export async function buildKernelScripts(kernel: Kernel, context: BuildContext): Promise<KernelScripts | undefined> {
  const { toolchain, config } = kernel;
  if (!kernel.vmlinux || !config.has('DEBUG_INFO')) return undefined;
  if (kernel.hasSeries && !context.unconfined) {
    context.progress.note(
      'gdb gets no lx- commands, since a patch could put any Python in them; --unconfined loads them',
    );
    return undefined;
  }
  const headers = await kernel.headers();
  const reads = headerFolders(headers);
  const scripts = reads
    .map((it) => join(it, 'scripts/gdb'))
    .find((it) => existsSync(join(it, 'linux/constants.py.in')));
  if (!scripts) return undefined;

  const texts = privateHeaders.map(
    (path) => [path, config.has('DEBUG_INFO_REDUCED') && kernel.readSource(path)] as const,
  );

  async function build(draft: string): Promise<object> {
    using _task = context.progress.task(`building the gdb scripts of ${kernel.release}`);
    cpSync(packageFile('gdb', 'types'), draft, { recursive: true });
    cpSync(join(scripts as string, 'linux'), join(draft, 'linux'), { recursive: true, dereference: true });
    for (const [path, text] of texts) {
      mkdirSync(join(draft, dirname(path)), { recursive: true });
      if (text) writeFileSync(join(draft, path), text);
    }
    const args = [...kbuildVariables(toolchain), '-C', headers, `M=${draft}`, withAllTypes, 'types.o'];
    const options = { cwd: draft, reads, writes: [draft], signal: context.signal };
    const { exitCode, stderr } = await attemptTool(toolchain, 'make', args, options);
    if (exitCode !== 0) throw new CodeError(firstError(stderr.split('\n')));
    renameSync(join(draft, 'constants.py'), join(draft, 'linux/constants.py'));
    return {};
  }

  const own = ['Kbuild', 'types.c'].map((name) => digestFile(packageFile('gdb', 'types', name)));
  const inputs = [kernel.headersId, toolchain.id, own, texts];
  try {
    const { folder } = await context.cache.artifact(
      { kind: 'gdb', label: `the gdb scripts of ${kernel.release}`, inputs },
      build,
    );
    const imported = readFileSync(join(scripts, 'vmlinux-gdb.py'), 'utf8').match(/(?<=^ *import linux\.)\w+/gm) ?? [];
    return {
      folder,
      // lx-symbols would discard the symbols that kernrig loads.
      modules: imported.filter((name) => name !== 'symbols'),
      types: config.has('DEBUG_INFO_REDUCED') ? join(folder, 'types.o') : undefined,
    };
  } catch (error) {
    if (!(error instanceof CodeError)) throw error;
    context.progress.note(`gdb gets no lx- commands, because the kernel's scripts do not build:\n${error.message}`);
    return undefined;
  }
}
