import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { digest } from '../../base/digest.js';
import { displayPath } from '../../base/display-path.js';
import { CodeError, UsageError } from '../../base/errors.js';
import { namesWithin } from '../../host/sandbox/paths.js';
import { readIfThere } from '../../host/whole-file.js';
import { makefiles } from '../../spec/suite/module-folder.js';
import { suggest } from '../../spec/yaml/problems.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { moduleNameOf } from '../kernel/in-tree-modules.js';
import type { Kernel } from '../kernel/kernel.js';
import { headerFolders } from '../kernel/kernel-headers.js';
import { make } from '../toolchain/make.js';
import { binutil } from '../toolchain/toolchain.js';
import { keepProbes, rememberedProbes } from './compiler-probes.js';
import { type CoverageNotes, copyNotes, withGcov } from './coverage-notes.js';
import { readDkms } from './dkms.js';
import { type FolderContent, scanFolder, syncFolder } from './folder-content.js';
import { hookReferences, instrumentedBuild, linkThunks } from './instrument/instrument.js';
import { diagnoseBuild } from './module-hints.js';
import { layoutOf } from './module-layout.js';
import { headersToMake, kernelVariables, type ModuleBuild, makeHeaders, runPreBuild } from './own-steps.js';
import { parametersOf } from './parameters.js';
import { buildTheRest, plannedModules } from './partial-build.js';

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

/** The modules of a folder that did build, although another one did not. */
export interface PartialBuild {
  folder: string;
  built: string[];
}

/** A module does not build. */
export class ModuleBuildError extends CodeError {
  constructor(
    message: string,
    readonly partial?: PartialBuild,
  ) {
    super(message);
  }
}

/** A module does not build, and uses symbols that the kernel would export if it had some further options. */
export class MissingOptions extends ModuleBuildError {
  constructor(
    message: string,
    readonly options: string[],
    partial?: PartialBuild,
  ) {
    super(message, partial);
  }
}

interface ModuleFacts {
  modules: Pick<BuiltModule, 'name' | 'path' | 'depends' | 'parameters'>[];
  buildDir: string;
  exports: string;
  notes?: Omit<CoverageNotes, 'folder'>;
}

// A tail call, such as a final kfree(), would leave the module out of a finding's stack trace.
const flags = 'KCFLAGS=-g -fno-optimize-sibling-calls';

/** BTF would need pahole and vmlinux, and a module loads without it. This affects only make, not the C code. */
export const withoutBtf = 'CONFIG_DEBUG_INFO_BTF_MODULES=';

/** Gives a module's debug information all types and variables, even if the kernel's has few. This too affects only make. */
export const withAllTypes = 'CONFIG_DEBUG_INFO_REDUCED=';

/**
 * With allocation profiling, a call of kmalloc() compiles only if KBUILD_MODNAME is defined. A module's feature tests
 * often call the compiler without it, and would then take the allocator's functions for absent.
 */
const fallbackName = '#ifndef KBUILD_MODNAME\n#define KBUILD_MODNAME "unnamed"\n#endif\n';

const gcovArgs = (kernel: Kernel): string[] => (kernel.coverage ? [withGcov] : []);

/** A rule that fails in the sandbox may leave an empty file, which a build without the sandbox must not take as made. */
const confinementKey = ({ unconfined }: BuildContext): string[] => (unconfined ? ['unconfined'] : []);

/** Tells apart the builds of one folder for one kernel. */
const variantOf = (kernel: Kernel): string[] => [
  ...gcovArgs(kernel),
  ...[instrumentedBuild(kernel) ?? []].flat().map(({ id }) => id),
];

interface ModuleRecipe {
  folder: string;
  content: FolderContent;
  kernel: Kernel;
  imports: string;
  variables: string[];
  only?: string[];
}

/** The state of a copy after its last update. */
interface CopyRecord {
  content: FolderContent;
  /** A digest of what decides which files are built. */
  shape: string;
}

/** Updates the copy. It starts afresh after a change that would leave products behind, such as a removed file. */
async function updateCopy(
  tree: string,
  copy: string,
  { folder, content, variables }: ModuleRecipe,
  context: BuildContext,
): Promise<void> {
  const record = join(tree, 'content.json');
  const isRecipe = (path: string): boolean => [...makefiles, 'dkms.conf'].includes(basename(path));
  const shape = digest(
    variables,
    Object.entries(content).map(([path, entry]) => (isRecipe(path) ? [path, entry] : path)),
  );
  const found = readJson<CopyRecord>(record);
  let before = found?.shape === shape ? found.content : undefined;
  rmSync(record, { force: true });
  if (!before) await rm(copy, { recursive: true, force: true });
  mkdirSync(copy, { recursive: true });
  if (before && readDkms(folder).preBuild) {
    // That step expects the files as the user has them, so whatever it wrote last time is undone.
    const present = Object.entries(await scanFolder(copy, 'module', context));
    before = Object.fromEntries(present.filter(([path]) => !path.startsWith('.kernrig-')));
  }
  await syncFolder(folder, copy, content, before ?? {}, context.signal);
  writeJson(record, { content, shape });
}

/** Runs the module's own steps in the copy, and gives the copy a Kbuild file. Returns the variables for Kbuild. */
async function prepareCopy(recipe: ModuleRecipe, build: ModuleBuild, context: BuildContext): Promise<string[]> {
  const { copy } = build;
  const dkms = readDkms(recipe.folder, build);
  if (dkms.preBuild) await runPreBuild(dkms.preBuild, build, context);
  const [folder, content] = dkms.preBuild
    ? [copy, await scanFolder(copy, 'module', context)]
    : [recipe.folder, recipe.content];
  const layout = layoutOf(folder, content, recipe.kernel.config, dkms);
  const variables = [...layout.variables, ...kernelVariables(build), ...recipe.variables];
  for (const home of new Set(['.', layout.home])) {
    const targets = headersToMake(folder, content, home);
    if (targets.length > 0) await makeHeaders(targets, home, variables, build, context);
  }
  if (layout.kbuild) writeFileSync(join(copy, 'Kbuild'), layout.kbuild);
  else if (!('Kbuild' in content)) rmSync(join(copy, 'Kbuild'), { force: true });
  return [`PWD=${join(copy, layout.home)}`, ...variables];
}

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

/** Runs Kbuild, and returns the paths of the modules. A module may fail only if `recipe.only` does not name it. */
async function runKbuild(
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
