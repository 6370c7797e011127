import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Architecture } from '../../base/architecture.js';
import { UsageError } from '../../base/errors.js';
import { attempt } from '../../host/subprocess.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { type InTreeModule, moduleNameOf } from '../kernel/in-tree-modules.js';
import type { Kernel, KernelTree } from '../kernel/kernel.js';
import { readWishes, type Wishes } from '../kernel/selftest-wishes.js';
import { binutil } from '../toolchain/toolchain.js';

/** The kernel's own modules for some selftests. */
export interface SelftestModules {
  /** The modules that the tests or the kernel may load. */
  loadable: InTreeModule[];
  /** Those of them that the tests expect to be built in. */
  preloaded: string[];
  /** The modules that the tests may ask for and that are built in. */
  builtIn: string[];
}

/** A kernel with more options set to `m` than this has a distribution's config, and is too large to send whole. */
const mostModules = 400;

/** The wishes of one folder, which are remembered so that a later run does not need the source. */
export async function selftestWishes(
  folder: string,
  tree: KernelTree,
  arch: Architecture,
  { cache, signal }: BuildContext,
): Promise<Wishes> {
  const note = cache.note('selftest-wishes', tree.id, folder, arch.name);
  const known = readJson<Wishes>(note);
  if (known) return known;
  const wishes = await tree.withTree((it) => readWishes([folder], { src: join(it.folder, 'src'), arch, signal }));
  writeJson(note, wishes);
  return wishes;
}

/** For each option of a source, the objects that its Makefiles add with it. They are modules if the option is `m`. */
async function objectsByOption(tree: KernelTree, context: BuildContext): Promise<Record<string, string[]>> {
  const recipe = { kind: 'objects', label: "the objects of a kernel's options", inputs: [tree.id] };
  const { facts } = await context.cache.artifact(recipe, () =>
    tree.withTree(async ({ folder }) => {
      const args = ['-rlF', '--include=Makefile', '--include=Kbuild', 'obj-$(CONFIG_', join(folder, 'src')];
      const { stdout } = await attempt('grep', args, { signal: context.signal });
      const objects: Record<string, string[]> = {};
      for (const file of stdout.match(/.+/g) ?? []) {
        const text = readFileSync(file, 'latin1').replaceAll('\\\n', ' ');
        for (const [, option = '', list = ''] of text.matchAll(/^\s*obj-\$\(CONFIG_(\w+)\)\s*[:+]?=(.*)/gm))
          objects[option] = [...(objects[option] ?? []), ...(list.match(/[\w-]+(?=\.o\b)/g) ?? []).map(moduleNameOf)];
      }
      return objects;
    }),
  );
  return facts;
}

/** Debug information is most of a module's size, and the guest has no use for it. Stripping would remove a signature. */
async function stripped(file: string, { toolchain, config }: Kernel, context: BuildContext): Promise<string> {
  if (config.has('MODULE_SIG')) return file;
  // The path of one of the kernel's modules names its content.
  const recipe = { kind: 'stripped', label: 'a module without debug information', inputs: [file] };
  const { folder } = await context.cache.artifact(recipe, async (draft) => {
    const args = ['--strip-debug', file, join(draft, 'module.ko')];
    await binutil(toolchain, 'objcopy', args, { writes: [draft], signal: context.signal });
    return {};
  });
  return join(folder, 'module.ko');
}

/**
 * Finds the modules for selftests with these wishes. The kernel loads many by itself, such as the ciphers of a tunnel, so
 * a folder that has wishes gets all modules of a kernel that has few.
 */
export async function selftestModules(
  wishes: Wishes,
  kernel: Kernel,
  tree: KernelTree,
  context: BuildContext,
): Promise<SelftestModules> {
  const { config } = kernel;
  const wished = Object.keys(wishes);
  const objects = wished.length > 0 ? await objectsByOption(tree, context) : {};
  const namesOf = (options: string[], value: string): string[] => [
    ...new Set(options.flatMap((option) => (config.get(option) === value && objects[option]) || [])),
  ];
  const all = namesOf([...config.keys()], 'm');
  const files = new Map<string, InTreeModule>();
  for (const name of all.length <= mostModules ? all : namesOf(wished, 'm')) {
    const found = await kernel.inTreeModules([name]).catch((error) => {
      // The Makefile that names the object may be for another architecture.
      if (error instanceof UsageError) return [];
      throw error;
    });
    for (const it of found)
      if (!files.has(it.name)) files.set(it.name, { ...it, file: await stripped(it.file, kernel, context) });
  }
  const atBoot = wished.filter((option) => wishes[option] === 'y');
  return {
    loadable: [...files.values()],
    preloaded: namesOf(atBoot, 'm').filter((name) => files.has(name)),
    builtIn: namesOf(wished, 'y').filter((name) => !files.has(name)),
  };
}
