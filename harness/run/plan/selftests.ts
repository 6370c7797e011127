import { join } from 'node:path';
import { abridged } from '../../base/abridged.js';
import { Memo } from '../../base/memo.js';
import type { BuildContext } from '../../build/context.js';
import { type SelftestModules, selftestModules, selftestWishes } from '../../build/guest/selftest-modules.js';
import { buildSelftests, type SelftestChoice } from '../../build/guest/selftests.js';
import type { Kernel, KernelTree } from '../../build/kernel/kernel.js';
import { kernelTree } from '../../build/kernel/kernel-build.js';
import type { Wishes } from '../../build/kernel/selftest-wishes.js';
import { buildModules } from '../../build/modules/modules.js';
import { folderSource } from '../../build/sources/folder.js';
import { readIfThere } from '../../host/whole-file.js';
import type { Test } from '../../spec/suite/suite.js';
import { type Action, allSteps } from '../engine/action.js';
import { guestPathOf } from '../engine/guest-modules.js';
import { selftestRoot } from '../steps/ktap/selftests.js';
import { copyOf, type GuestFile, guestFolder } from './guest-files.js';
import type { Payload } from './job.js';
import { modprobeFiles } from './module-files.js';

/** What each run has looked up, since many tests of a run may ask for the same. */
const lookedUp = new WeakMap<
  BuildContext,
  { trees: Memo<Promise<KernelTree>>; modules: Memo<Promise<SelftestModules>> }
>();

/** A script starts thousands of processes, which detectors and emulation slow down far more than other work. */
const leastScriptMs = 600_000;

/** Returns the timeout for each program from a folder's `settings`. A 0 there means no limit, and becomes an hour. */
function allowedMs(folder: string): number {
  const [, seconds = 45] = /^timeout=(\d+)/m.exec(readIfThere(join(folder, 'settings')) ?? '') ?? [];
  return (Number(seconds) || 3600) * 1000;
}

/** The files of the kernel's modules, and an index for modprobe that has the suite's modules as well. */
async function moduleFiles(payload: Payload, found: SelftestModules[], kernel: Kernel): Promise<GuestFile[]> {
  const own = payload.modules.map(({ name, stripped, depends }) => ({ name, file: stripped, depends }));
  const inTree = await kernel.inTreeModules(payload.inTree);
  const ofSuite = [...own, ...inTree.filter(({ name }) => !own.some((it) => it.name === name))];
  const sent = ofSuite.map(({ name }) => name);
  const loadable = new Map(found.flatMap((it) => it.loadable).map((module) => [module.name, module]));
  const added = [...loadable.values()].filter(({ name }) => !sent.includes(name));
  const builtIn = new Set([...found.flatMap((it) => it.builtIn), ...(payload.inTreeParams?.keys() ?? [])]);
  for (const name of [...sent, ...loadable.keys()]) builtIn.delete(name);
  return [
    ...added.map((module) => ({ path: guestPathOf(module), source: module.file, mode: 0o644 })),
    ...modprobeFiles(kernel.release, [...ofSuite, ...added], [...builtIn], true, added),
  ];
}

/** Builds the modules in a selftest's TEST_GEN_MODS_DIR. Its scripts look for them where Kbuild would leave them. */
async function ownModules(root: string, folder: string, kernel: Kernel, context: BuildContext): Promise<GuestFile[]> {
  const { modules } = await buildModules(join(root, folder), kernel, '', context);
  return [
    ...modules.map(({ path, stripped }) => ({ path: join(selftestRoot, folder, path), source: stripped, mode: 0o644 })),
    // Without this folder, livepatch's scripts take the modules for unbuilt.
    guestFolder(`/lib/modules/${kernel.release}/build`),
  ];
}

/** A folder's `config` may name options that the kernel has long since dropped. Those are not lacking. */
function lackedBy({ config, optionNames }: Kernel, wishes: Wishes): string[] {
  const { names, complete } = optionNames();
  return Object.keys(wishes).filter((name) => !config.has(name) && (!complete || names.includes(name)));
}

/** The selftests that a test runs. */
export const selftestsOf = ({ steps }: Test<Action>): SelftestChoice[] =>
  allSteps(steps).flatMap(({ action }) => action.uses?.selftests ?? []);

/** Adds a test's selftests to its suite's payload, with their helpers and modules, or returns the reason to skip it. */
export async function withSelftests(
  payload: Payload,
  test: Test<Action>,
  kernel: Kernel,
  context: BuildContext,
): Promise<Payload | string> {
  const choices = selftestsOf(test);
  if (choices.length === 0) return payload;
  const { sourceFolder, toolchain } = kernel;
  const known = lookedUp.get(context) ?? { trees: new Memo(), modules: new Memo() };
  lookedUp.set(context, known);
  const copyOfSource = async (path: string): Promise<KernelTree> =>
    kernelTree({ source: await folderSource(path, context), patches: [], trusted: 0 }, context);
  const tree =
    kernel.tree ?? (sourceFolder && (await known.trees.of([sourceFolder], () => copyOfSource(sourceFolder))));
  if (!tree) return "needs the kernel's source, to build its selftests";

  const files: GuestFile[] = [];
  const found: SelftestModules[] = [];
  const selftests: Payload['selftests'] = new Map();
  let selftestsMs = 0;
  for (const choice of choices) {
    const { programs, root, moduleRoot, moduleFolders, unbuilt } = await buildSelftests(
      choice,
      tree,
      toolchain,
      context,
    );
    if (unbuilt.length > 0) {
      const names = abridged(unbuilt, 8, (count) => `and ${count} more`).join(', ');
      context.progress.note(`the selftests in ${choice.folder} run without the helpers that were not built: ${names}`);
    }
    files.push(...copyOf(root, selftestRoot));
    for (const folder of moduleFolders) files.push(...(await ownModules(moduleRoot, folder, kernel, context)));
    const wishes = await selftestWishes(choice.folder, tree, toolchain.arch, context);
    const modules = await known.modules.of([kernel, choice.folder], () =>
      selftestModules(wishes, kernel, tree, context),
    );
    found.push(modules);
    const preloaded = modules.preloaded.filter((name) => !payload.modules.some((it) => it.name === name));
    selftests.set(choice, { programs, preloaded, lacking: lackedBy(kernel, wishes) });
    const eachMs = allowedMs(join(root, choice.folder));
    for (const { interpreter } of programs) selftestsMs += interpreter ? Math.max(eachMs, leastScriptMs) : eachMs;
  }
  const hasModules = found.some(({ loadable, builtIn }) => loadable.length + builtIn.length > 0);
  // A later file replaces an earlier one. So a suite's own "files" take precedence, except for modprobe's index.
  const all = [...files, ...payload.files, ...(hasModules ? await moduleFiles(payload, found, kernel) : [])];
  return { ...payload, files: [...new Map(all.map((file) => [file.path, file])).values()], selftests, selftestsMs };
}
