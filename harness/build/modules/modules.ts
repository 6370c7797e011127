import { copyFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { CodeError, UsageError } from '../../base/errors.js';
import { namesWithin } from '../../host/sandbox/paths.js';
import { readIfThere } from '../../host/whole-file.js';
import { suggest } from '../../spec/yaml/problems.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { moduleNameOf } from '../kernel/in-tree-modules.js';
import type { Kernel } from '../kernel/kernel.js';
import { binutil } from '../toolchain/toolchain.js';
import { MissingOptions } from './build-error.js';
import { type CoverageNotes, copyNotes } from './coverage-notes.js';
import { scanFolder } from './folder-content.js';
import { instrumentedBuild, linkThunks } from './instrument/instrument.js';
import { flags, gcovArgs, runKbuild } from './kbuild.js';
import { type ModuleRecipe, prepareCopy, updateCopy } from './module-copy.js';
import { layoutOf } from './module-layout.js';
import { parametersOf } from './parameters.js';

export interface BuiltModule {
  /** As the kernel spells it, with underscores. */
  name: string;
  /** The module with debug information, for the host. */
  file: string;
  /** The module without debug information, for the guest. */
  stripped: string;
  /** Where Kbuild puts the module, from the top of its folder. */
  path: string;
  depends: string[];
  parameters: string[];
  sourceDir: string;
  buildDir: string;
  /** The gcov notes of the whole folder, if it was built for coverage. */
  notes?: CoverageNotes;
}

/** The modules that one folder builds, dependencies first. */
interface ModuleFolder {
  modules: BuiltModule[];
  /** The text of Module.symvers, for folders that use these exports. */
  exports: string;
}

interface ModuleFacts {
  modules: Pick<BuiltModule, 'name' | 'path' | 'depends' | 'parameters'>[];
  buildDir: string;
  exports: string;
  notes?: Omit<CoverageNotes, 'folder'>;
}

/** A rule that fails in the sandbox may leave an empty file, which a build without the sandbox must not take as made. */
const confinementKey = ({ unconfined }: BuildContext): string[] => (unconfined ? ['unconfined'] : []);

/** Tells apart the builds of one folder for one kernel. */
const variantOf = (kernel: Kernel): string[] => [
  ...gcovArgs(kernel),
  ...[instrumentedBuild(kernel) ?? []].flat().map(({ id }) => id),
];

async function collect(
  built: string,
  draft: string,
  kernel: Kernel,
  { signal }: BuildContext,
): Promise<ModuleFacts['modules'][number]> {
  const name = moduleNameOf(built);
  const [stripped, modinfo] = [join(draft, `${name}.stripped.ko`), join(draft, 'modinfo')];
  const linked = join(draft, `${name}.ko`);
  if (kernel.instrumentation) await linkThunks({ built, linked, draft }, kernel.instrumentation, kernel, signal);
  else copyFileSync(built, linked);
  const args = ['--strip-debug', '--dump-section', `.modinfo=${modinfo}`, linked, stripped];
  await binutil(kernel.toolchain, 'objcopy', args, { writes: [draft], signal });
  const fields = readFileSync(modinfo, 'utf8').split('\0');
  rmSync(modinfo);
  const values = (pattern: RegExp): string[] => fields.flatMap((field) => pattern.exec(field)?.[1] ?? []);
  return {
    name,
    path: built,
    depends: values(/^depends=(.+)/)
      .flatMap((list) => list.replaceAll('-', '_').split(','))
      .filter((it) => it !== 'kernrig_probe'),
    parameters: parametersOf(stripped),
  };
}

async function compile(recipe: ModuleRecipe, draft: string, context: BuildContext): Promise<ModuleFacts> {
  const { folder, kernel } = recipe;
  const { toolchain, release } = kernel;
  const shown = displayPath(folder);
  const headers = await kernel.headers();
  using tree = await context.cache.tree({
    kind: 'module',
    label: folder,
    inputs: [folder, kernel.headersId, toolchain.id, ...variantOf(kernel), ...confinementKey(context)],
  });
  using _task = context.progress.task(
    `${kernel.instrumentation ? 'instrumenting' : 'building'} ${shown} for ${release}`,
  );
  const copy = join(tree.folder, 'copy');
  await updateCopy(tree.folder, copy, recipe, context);
  const rename = (line: string): string => {
    const local = /^(?:\.\/)?([^\s:]+):\d/.exec(line)?.[1];
    return local && local in recipe.content ? `${shown}/${line.replace(/^\.\//, '')}` : line.replaceAll(copy, shown);
  };
  const build = { what: `the module in ${shown}`, copy, headers, release, toolchain, lock: tree, rename };
  const listed = await runKbuild(recipe, build, await prepareCopy(recipe, build, context), context);
  if (listed.length === 0)
    throw new CodeError(`${shown} builds no module: its Kbuild or Makefile adds nothing to obj-m`);
  const stray = listed.find((path) => !namesWithin(copy, path) || !existsSync(resolve(copy, path)));
  if (stray) throw new CodeError(`the build of ${shown} lists ${stray}, which is not a file in its folder`);
  const modules: ModuleFacts['modules'] = [];
  for (const path of new Set(listed)) modules.push(await collect(resolve(copy, path), draft, kernel, context));
  const notes = kernel.coverage ? copyNotes(copy, join(draft, 'notes')) : undefined;
  return { modules, buildDir: copy, notes, exports: readIfThere(join(copy, 'Module.symvers')) ?? '' };
}

/** Lists the `wanted` modules, each after those of `modules` that it depends on. */
function dependenciesFirst(wanted: BuiltModule[], modules: BuiltModule[]): BuiltModule[] {
  const [ordered, seen] = [new Set<BuiltModule>(), new Set<BuiltModule>()];
  const add = (module: BuiltModule): void => {
    if (seen.has(module)) return;
    seen.add(module);
    for (const other of modules) if (module.depends.includes(other.name)) add(other);
    ordered.add(module);
  };
  for (const module of wanted) add(module);
  return [...ordered];
}

/**
 * Builds a folder's modules with Kbuild, on a copy. `imports` are the exports of the folders before it. With `only`, it
 * returns those modules and their dependencies, and the others need not build.
 */
export async function buildModules(
  folder: string,
  kernel: Kernel,
  imports: string,
  context: BuildContext,
  variables: string[] = [],
  only?: string[],
): Promise<ModuleFolder> {
  const content = await scanFolder(folder, 'module', context);
  const layout = layoutOf(folder, content, kernel.config);
  const inputs = [
    content,
    layout,
    variables,
    only ?? [],
    kernel.headersId,
    kernel.toolchain.id,
    flags,
    imports,
    ...variantOf(kernel),
    ...confinementKey(context),
  ];
  const label = `${basename(folder)} for ${kernel.release}`;
  // The way to a module's kernel leads through this failure in every run, so the failure is cached too.
  const failureFile = context.cache.note('missing-options', folder, ...inputs);
  const known = readJson<Pick<MissingOptions, 'message' | 'options' | 'partial'>>(failureFile);
  if (known) throw new MissingOptions(known.message, known.options, known.partial);
  const built = await context.cache
    .artifact({ kind: 'modules', label, inputs: [...inputs, 'paths'] }, (draft) =>
      compile({ folder, content, kernel, imports, variables, only }, draft, context),
    )
    .catch((error) => {
      if (error instanceof MissingOptions)
        writeJson(failureFile, { message: error.message, options: error.options, partial: error.partial });
      throw error;
    });
  const modules = built.facts.modules.map((module) => ({
    ...module,
    path: relative(built.facts.buildDir, module.path),
    file: join(built.folder, `${module.name}.ko`),
    stripped: join(built.folder, `${module.name}.stripped.ko`),
    sourceDir: folder,
    buildDir: built.facts.buildDir,
    notes: built.facts.notes && { ...built.facts.notes, folder: join(built.folder, 'notes') },
  }));
  const names = modules.map(({ name }) => name);
  const unknown = only?.find((name) => !names.includes(name));
  if (unknown)
    throw new UsageError(
      `"only" names "${unknown}", but ${displayPath(folder)} builds no such module${suggest(unknown, names)}`,
    );
  const wanted = modules.filter(({ name }) => only?.includes(name) ?? true);
  return { modules: dependenciesFirst(wanted, modules), exports: built.facts.exports };
}
