import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { CodeError } from '../../base/errors.js';
import { readIfThere } from '../../host/whole-file.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { moduleNameOf } from '../kernel/in-tree-modules.js';
import type { Kernel } from '../kernel/kernel.js';
import { headerFolders } from '../kernel/kernel-headers.js';
import { make } from '../toolchain/make.js';
import { binutil, type Toolchain } from '../toolchain/toolchain.js';
import { type CoverageNotes, copyNotes, withGcov } from './coverage-notes.js';
import { type FolderContent, scanFolder, syncFolder } from './folder-content.js';
import { diagnoseBuild } from './module-hints.js';
import { layoutOf, type ModuleLayout } from './module-layout.js';

export interface BuiltModule {
  /** As the kernel spells it, with underscores. */
  name: string;
  /** The module with debug information, for the host. */
  file: string;
  /** The module without debug information, for the guest. */
  stripped: string;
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

/** A module does not build, and uses symbols that the kernel would export if it had some further options. */
export class MissingOptions extends CodeError {
  constructor(
    message: string,
    readonly options: string[],
  ) {
    super(message);
  }
}

interface ModuleFacts {
  modules: Pick<BuiltModule, 'name' | 'depends' | 'parameters'>[];
  buildDir: string;
  exports: string;
  notes?: Omit<CoverageNotes, 'folder'>;
}

// A tail call, such as a final kfree(), would leave the module out of a finding's stack trace.
const flags = 'KCFLAGS=-g -fno-optimize-sibling-calls';

/** BTF would need pahole and vmlinux, and a module loads without it. This affects only make, not the C code. */
export const withoutBtf = 'CONFIG_DEBUG_INFO_BTF_MODULES=';

const gcovArgs = (kernel: Kernel): string[] => (kernel.coverage ? [withGcov] : []);

interface ModuleRecipe {
  folder: string;
  content: FolderContent;
  layout: ModuleLayout;
  kernel: Kernel;
  imports: string;
}

/** Updates the copy. It starts afresh when a file was added or removed, which make would miss. */
async function updateCopy(
  tree: string,
  copy: string,
  { folder, content }: ModuleRecipe,
  signal: AbortSignal,
): Promise<void> {
  const record = join(tree, 'content.json');
  const found = readJson<FolderContent>(record);
  const before = found && Object.keys(found).join('\0') === Object.keys(content).join('\0') ? found : undefined;
  rmSync(record, { force: true });
  if (!before) await rm(copy, { recursive: true, force: true });
  mkdirSync(copy, { recursive: true });
  await syncFolder(folder, copy, content, before ?? {}, signal);
  writeJson(record, content);
}

async function collect(
  built: string,
  draft: string,
  toolchain: Toolchain,
  { signal }: BuildContext,
): Promise<ModuleFacts['modules'][number]> {
  const name = moduleNameOf(built);
  const [stripped, modinfo] = [join(draft, `${name}.stripped.ko`), join(draft, 'modinfo')];
  copyFileSync(built, join(draft, `${name}.ko`));
  const args = ['--strip-debug', '--dump-section', `.modinfo=${modinfo}`, built, stripped];
  await binutil(toolchain, 'objcopy', args, { writes: [draft], signal });
  const fields = readFileSync(modinfo, 'utf8').split('\0');
  rmSync(modinfo);
  const values = (pattern: RegExp): string[] => fields.flatMap((field) => pattern.exec(field)?.[1] ?? []);
  // module_param_cb() and the like leave nothing in .modinfo, but every parameter has a symbol.
  const symbols = [...readFileSync(stripped, 'latin1').matchAll(/__param_str_(\w+)\0/g)];
  return {
    name,
    depends: values(/^depends=(.+)/).flatMap((list) => list.replaceAll('-', '_').split(',')),
    parameters: [...new Set([...values(/^parm(?:type)?=([^:]+)/), ...symbols.map((match) => match[1] as string)])],
  };
}

async function compile(recipe: ModuleRecipe, draft: string, context: BuildContext): Promise<ModuleFacts> {
  const { folder, layout, kernel, imports } = recipe;
  const shown = displayPath(folder);
  const headers = await kernel.headers();
  using tree = await context.cache.tree({
    kind: 'module',
    label: folder,
    inputs: [folder, kernel.headersId, kernel.toolchain.id, ...gcovArgs(kernel)],
  });
  using _task = context.progress.task(`building ${shown} for ${kernel.release}`);
  const copy = join(tree.folder, 'copy');
  await updateCopy(tree.folder, copy, recipe, context.signal);
  if (layout.kbuild) writeFileSync(join(copy, 'Kbuild'), layout.kbuild);
  else if (!('Kbuild' in recipe.content)) rmSync(join(copy, 'Kbuild'), { force: true });
  const importsFile = join(tree.folder, 'imports.symvers');
  if (readIfThere(importsFile) !== imports) writeFileSync(importsFile, imports);

  // Kbuild is called on the copy, never the folder's own targets, which may install hooks or run insmod.
  const args = ['-C', headers, `M=${copy}`, `PWD=${join(copy, layout.home)}`, ...layout.variables, flags, withoutBtf];
  const rename = (line: string): string => {
    const local = /^(?:\.\/)?([^\s:]+):\d/.exec(line)?.[1];
    return local && local in recipe.content ? `${shown}/${line.replace(/^\.\//, '')}` : line.replaceAll(copy, shown);
  };
  const { toolchain } = kernel;
  args.push(...gcovArgs(kernel), `KBUILD_EXTRA_SYMBOLS=${importsFile}`, 'modules');
  const reads = [...headerFolders(headers), importsFile];
  const job = { what: `the module in ${shown}`, toolchain, args, reads, output: copy, lock: tree, rename };
  const warnings = await make(job, context).catch(async (error) => {
    if (!(error instanceof CodeError)) throw error;
    const { hints, options } = await diagnoseBuild(copy, kernel, context.signal);
    const message = [error.message, ...hints].join('\n');
    throw options.length > 0 ? new MissingOptions(message, options) : new CodeError(message);
  });
  for (const warning of warnings) context.progress.note(warning);

  const listed = (readIfThere(join(copy, 'modules.order')) ?? '').split('\n').filter(Boolean);
  if (listed.length === 0)
    throw new CodeError(`${shown} builds no module: its Kbuild or Makefile adds nothing to obj-m`);
  const modules: ModuleFacts['modules'] = [];
  for (const path of new Set(listed))
    modules.push(await collect(resolve(copy, path.replace(/\.k?o$/, '.ko')), draft, toolchain, context));
  const notes = kernel.coverage ? copyNotes(copy, join(draft, 'notes')) : undefined;
  return { modules, buildDir: copy, notes, exports: readIfThere(join(copy, 'Module.symvers')) ?? '' };
}

function dependenciesFirst(modules: BuiltModule[]): BuiltModule[] {
  const [ordered, seen] = [new Set<BuiltModule>(), new Set<BuiltModule>()];
  const add = (module: BuiltModule): void => {
    if (seen.has(module)) return;
    seen.add(module);
    for (const other of modules) if (module.depends.includes(other.name)) add(other);
    ordered.add(module);
  };
  for (const module of modules) add(module);
  return [...ordered];
}

/** Builds a folder's modules with Kbuild, on a copy. `imports` are the exports of the folders before it. */
export async function buildModules(
  folder: string,
  kernel: Kernel,
  imports: string,
  context: BuildContext,
  variables: string[] = [],
): Promise<ModuleFolder> {
  const content = await scanFolder(folder, 'module', context);
  const found = layoutOf(folder, content, kernel.config);
  const layout = { ...found, variables: [...found.variables, ...variables] };
  const inputs = [content, layout, kernel.headersId, kernel.toolchain.id, flags, imports, ...gcovArgs(kernel)];
  const label = `${basename(folder)} for ${kernel.release}`;
  // The way to a module's kernel leads through this failure in every run, so the failure is cached too.
  const failureFile = context.cache.note('missing-options', folder, ...inputs);
  const known = readJson<Pick<MissingOptions, 'message' | 'options'>>(failureFile);
  if (known) throw new MissingOptions(known.message, known.options);
  const built = await context.cache
    .artifact({ kind: 'modules', label, inputs }, (draft) =>
      compile({ folder, content, layout, kernel, imports }, draft, context),
    )
    .catch((error) => {
      if (error instanceof MissingOptions) writeJson(failureFile, { message: error.message, options: error.options });
      throw error;
    });
  const modules = built.facts.modules.map((module) => ({
    ...module,
    file: join(built.folder, `${module.name}.ko`),
    stripped: join(built.folder, `${module.name}.stripped.ko`),
    sourceDir: folder,
    buildDir: built.facts.buildDir,
    notes: built.facts.notes && { ...built.facts.notes, folder: join(built.folder, 'notes') },
  }));
  return { modules: dependenciesFirst(modules), exports: built.facts.exports };
}
