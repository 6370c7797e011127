import { createWriteStream, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { digest } from '../../base/digest.js';
import { EnvironmentError } from '../../base/errors.js';
import { shellJoin } from '../../base/shell-line.js';
import type { BuildContext } from '../../build/context.js';
import { compilerOf } from '../../build/kernel/finished-kernel.js';
import { installedModules, openInTreeModules } from '../../build/kernel/in-tree-modules.js';
import { parseConfig } from '../../build/kernel/kconfig/config.js';
import { namesInConfig } from '../../build/kernel/kconfig/near-miss.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { Toolchain } from '../../build/toolchain/toolchain.js';
import { capture } from '../../host/subprocess.js';
import type { Runner } from './runner.js';
import { Link } from './ssh/link.js';
import { whenFree } from './ssh/runner-state.js';

const atModules = 'cd "/lib/modules/$(uname -r)" || exit';

const readConfig = `release=$(uname -r)
gzip -dc /proc/config.gz 2>/dev/null || cat "/boot/config-$release" 2>/dev/null || cat "/lib/modules/$release/build/.config" 2>/dev/null
echo "# $(cksum 2>/dev/null <"/lib/modules/$release/build/Module.symvers")"`;

/** Packs only the parts of a build tree that Kbuild needs. Symbolic links are followed, as they point all over /usr. */
const packHeaders = (from: string): string => `${atModules}
${from}
tar -c -h --exclude='*.o' --exclude='.*.cmd' --exclude=scripts/dtc --exclude=scripts/kconfig -f - $(ls -d Makefile .config \\
  Module.symvers include scripts arch/x86/include arch/x86/Makefile* arch/x86/module.lds tools/objtool/objtool 2>/dev/null) ||
  [ $? = 1 ]`;

/** Unpacks the tar that a script writes on the runner. It takes the lease, so that it disturbs no measurement. */
async function fetchInto(
  folder: string,
  runner: Runner,
  what: string,
  text: string,
  signal: AbortSignal,
): Promise<void> {
  using _turn = await runner.turn();
  const tarball = join(folder, 'fetched.tar');
  using channel = await (await runner.leaseOwnKernel()).lease.link.open(text, signal);
  const [failure] = await Promise.all([channel.ended, pipeline(channel.output, createWriteStream(tarball))]);
  signal.throwIfAborted();
  if (failure) throw new EnvironmentError(`cannot fetch ${what} from the runner ${runner.spec.name}: ${failure}`);
  await capture('tar', ['--extract', '--no-same-owner', '--skip-old-files', '--file', tarball], {
    cwd: folder,
    signal,
  });
  rmSync(tarball);
}

/** Describes the runner's own kernel. Modules for it are built on the host, against a copy of its headers. */
export async function ownKernel(runner: Runner, toolchain: Toolchain, context: BuildContext): Promise<Kernel> {
  const { spec } = runner;
  const { signal, cache, progress } = context;
  const { release, version, hasHeaders } = await runner.facts();
  const text = await whenFree(spec, context, () => Link.to(spec).run('read the config', readConfig, signal));
  const config = parseConfig(text);
  if (config.size === 0)
    progress.note(`${spec.name} does not say how its kernel is configured, so no option counts as set`);
  const id = digest(version, text);

  async function headers(): Promise<string> {
    if (!hasHeaders) {
      throw new EnvironmentError(
        `modules cannot be built without /lib/modules/${release}/build on the runner ${spec.name}; install its kernel's headers`,
      );
    }
    const label = `the headers of ${release}`;
    const { folder } = await cache.artifact({ kind: 'headers', label, inputs: [id] }, async (draft) => {
      using _task = progress.task(`fetching ${label} from ${spec.name}`);
      // If the source and output trees are separate, they are merged, and the source's Makefile wins.
      const fromSource = 'cd source 2>/dev/null || cd build/source 2>/dev/null || cd build';
      await fetchInto(draft, runner, label, packHeaders(fromSource), signal);
      if (!readdirSync(draft).includes('Module.symvers'))
        await fetchInto(draft, runner, label, packHeaders('cd build'), signal);
      return {};
    });
    return folder;
  }

  async function inTreeModules(names: readonly string[]): ReturnType<Kernel['inTreeModules']> {
    if (names.length === 0) return [];
    const label = `${names.join(', ')} of ${release}`;
    const modulesIn = (folder: string): ReturnType<Kernel['inTreeModules']> =>
      openInTreeModules({ release, folder, list: installedModules }, context)(names);
    const listing = `modprobe --all --ignore-install --show-depends -- ${shellJoin(names)} | sed -n 's,^insmod .*/modules/[^/]*/\\([^ ]*\\).*,\\1,p'`;
    const { folder } = await cache.artifact({ kind: 'in-tree', label, inputs: [id, names] }, async (draft) => {
      await fetchInto(
        draft,
        runner,
        label,
        `${atModules}\ntar -c -h -f - modules.builtin $(${listing} | sort -u)`,
        signal,
      );
      // This throws for a missing module, so that nothing is cached: the user may still install it.
      await modulesIn(draft);
      return {};
    });
    return modulesIn(folder);
  }

  return {
    id,
    release,
    source: `runner ${spec.name}`,
    toolchain,
    builtWith: compilerOf(config),
    image: '',
    config,
    optionNames: () => namesInConfig(text),
    inTreeModules,
    headersId: id,
    headers,
    debugFolders: [],
    readSource: () => undefined,
  };
}
