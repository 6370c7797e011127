import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Architecture } from '../../base/architecture.js';
import { counted } from '../../base/counted.js';
import { digest } from '../../base/digest.js';
import { CodeError } from '../../base/errors.js';
import { formatDuration } from '../../host/progress.js';
import { readIfThere } from '../../host/whole-file.js';
import { type KconfigOption, optionsFor } from '../../spec/project/kconfig-option.js';
import type { Profile } from '../../spec/project/profile.js';
import type { Artifact, BuildTree, Recipe } from '../cache/cache.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { type PatchedSource, patchTree } from '../sources/patched-tree.js';
import type { SourceCode } from '../sources/source-code.js';
import { readPristine } from '../sources/source-tree.js';
import { make } from '../toolchain/make.js';
import { blameNewerCompiler } from '../toolchain/newer-compiler.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import { type Diagnostics, trackWarnings } from './compiler-warnings.js';
import { openAnswers, type Remember } from './kconfig/answers.js';
import { mergeOptions, parseConfig } from './kconfig/config.js';
import { DroppedOption, effectiveConfig, type OutputFolder, topKconfig } from './kconfig/configure.js';
import { describeFit, type Fit, fitConfig } from './kconfig/fit.js';
import { definedOptions } from './kconfig/symbols.js';
import type { Kernel, KernelTree } from './kernel.js';
import { type KernelNeeds, needsKey } from './needs.js';
import { sameKernel } from './same-kernel.js';
import { removeOrphans } from './stale-objects.js';
import { openStoredKernel, storeProducts } from './stored-kernel.js';

interface KernelRecipe extends PatchedSource {
  profile: Profile;
  /** These override the profile's options. */
  options: KconfigOption[];
  needs?: KernelNeeds;
  toolchain: Toolchain;
  /** Files to compile even if they are up to date, to get their warnings. */
  recompile?: string[];
}

interface KernelFacts {
  release: string;
  debugFolders: string[];
  diagnostics?: Diagnostics;
  fit?: Fit;
}

/** Roughly how many files are compiled per enabled option, for the progress of a first build. */
const filesPerOption = 1.1;

const releaseFile = 'include/config/kernel.release';

const wholeKernel = (arch: Architecture): string[] => [basename(arch.imagePath), 'modules'];

const treeOf = ({ family }: SourceCode): Recipe => ({ kind: 'linux', label: family, inputs: [family] });

/** A source with its patches, which is unpacked only when it is used. */
export function kernelTree(patched: PatchedSource, context: BuildContext): KernelTree {
  const { source, patches } = patched;
  return {
    id: digest(source.id, ...patches.map((patch) => patch.content)),
    async withTree(work) {
      using tree = await context.cache.tree(treeOf(source));
      return await work({ ...tree, ...(await patchTree(tree, patched, context.signal)) });
    },
  };
}

/** Identifies everything that decides a kernel's `.config`, apart from its source. */
function configId({ profile, options, needs = {}, toolchain }: KernelRecipe): string {
  const values = (list: KconfigOption[]): unknown[] => list.map(({ name, value, optional }) => [name, value, optional]);
  const merged = values(mergeOptions([...optionsFor(toolchain.arch, profile.options), ...options]));
  const key = needsKey(needs);
  return digest(profile.base, merged, ...(key ? [key, values([...profile.core, ...profile.full])] : []));
}

/** Drops the inferred options that the profile has anyway, so that they do not name a second copy of its kernel. */
function withoutMetNeeds(recipe: KernelRecipe): KernelRecipe {
  const { profile, options, needs } = recipe;
  const on = mergeOptions([...profile.options, ...options]).filter(({ value }) => value !== 'n');
  const inferred = needs?.inferred?.filter((name) => !on.some((it) => it.name === name));
  return { ...recipe, needs: { ...needs, inferred } };
}

/** What a kernel depends on, besides its source and its options. */
function variantOf({ toolchain, patches }: KernelRecipe): unknown[] {
  return [toolchain.id, toolchain.arch.name, ...patches.map(({ content }) => content)];
}

/** A build tree that holds a recipe's source. */
interface OpenTree {
  src: string;
  /** The text of each patched file. */
  patched: Record<string, string | undefined>;
  remember: Remember;
  outOf(full: boolean): string;
  /** Writes the `.config` in the output folder of the lean or the full base. */
  configure(): Promise<Fit>;
  /** Builds the kernel in a configured folder. `onCompile` is told how many files to expect, in a first build. */
  build(full: boolean, onCompile: (expected?: number) => void, goals?: string[]): Promise<Diagnostics>;
}

async function openTree(recipe: KernelRecipe, tree: BuildTree, context: BuildContext): Promise<OpenTree> {
  const { source, profile, options, needs = {}, toolchain } = recipe;
  const { arch } = toolchain;
  const { touched, output } = await patchTree(tree, recipe, context.signal);
  const src = join(tree.folder, 'src');
  const patched = Object.fromEntries(touched.map((path) => [path, readIfThere(join(src, path))]));
  const stderr: string[] = [];
  const onStderr = (line: string): void => void stderr.push(line);
  const kbuild = (out: string, targets: string[], onCompile?: () => void): Promise<string[]> => {
    const args = ['-C', src, `O=${out}`, `KBUILD_KCONFIG=${join(out, topKconfig)}`, ...targets];
    const rename = (line: string): string => line.replaceAll(`${src}/`, '').replace(/^\.\.\/src\//, '');
    return make(
      { what: 'the kernel', toolchain, args, reads: [src], output: out, lock: tree, rename, onCompile, onStderr },
      context,
    ).catch((error) => {
      const existed = (path: string): boolean => readPristine(tree.folder, source.id, path) !== undefined;
      throw blameNewerCompiler(error, {
        compiler: toolchain.description,
        source: source.description,
        src,
        touched,
        existed,
      });
    });
  };
  const outOf = (full: boolean): string => {
    const base = full ? ['full'] : typeof profile.base === 'string' ? [] : ['own'];
    return join(tree.folder, `out-${digest(profile.name, toolchain.id, ...base).slice(0, 8)}`);
  };

  const remember = openAnswers(tree, source.id, variantOf(recipe));

  async function configure(): Promise<Fit> {
    const affectConfig = Object.entries(patched).filter(([path]) =>
      /Kconfig|configs\/|Makefile$|^scripts\/|\/selftests\//.test(path),
    );
    const stamp = digest(configId(recipe), source.id, affectConfig);
    const stampFile = (full: boolean): string => join(outOf(full), '.kernrig-fit');
    const stamps = [false, true].map((full) => readJson<{ stamp: string; fit: Fit }>(stampFile(full)));
    const known = stamps.find((it) => it?.stamp === stamp)?.fit;
    if (known) return known;
    using _task = context.progress.task(`configuring the ${profile.name} kernel`);
    const folderOf = async (full: boolean): Promise<OutputFolder> => {
      const out = await output(basename(outOf(full)));
      rmSync(stampFile(full), { force: true });
      return { src, out, arch, remember, make: (target) => kbuild(out, [target]) };
    };
    const fit = await fitConfig(folderOf, { profile, options, needs, signal: context.signal });
    writeJson(stampFile(fit.full), { stamp, fit });
    return fit;
  }

  const build: OpenTree['build'] = async (full, onCompile, goals = wholeKernel(arch)) => {
    const out = await output(basename(outOf(full)));
    removeOrphans(src, out);
    const config = parseConfig(readFileSync(join(out, '.config'), 'utf8'));
    const expected = isUnbuilt(out) ? config.size * filesPerOption : undefined;
    // Line tables are enough to locate a finding, and cost far less than full debug information.
    const lineTables = config.has('DEBUG_INFO') ? [] : ['KCFLAGS=-g1'];
    const diagnose = trackWarnings(src, out, touched, recipe.recompile);
    if (hasSeries(recipe)) writeJson(lastBuildFile(out), 'series');
    await kbuild(out, [...lineTables, ...goals], () => onCompile(expected));
    if (!hasSeries(recipe)) writeJson(lastBuildFile(out), baseId(recipe));
    return diagnose(stderr);
  };
  return { src, patched, remember, outOf, configure, build };
}

const hasSeries = ({ patches, trusted }: KernelRecipe): boolean => patches.length > trusted;

/** Says what an output folder last built: the `baseId` of a kernel, or 'series'. */
const lastBuildFile = (out: string): string => join(out, '.kernrig-built');

const isUnbuilt = (out: string): boolean =>
  ![join(out, 'vmlinux'), lastBuildFile(out)].some((file) => existsSync(file));

/** Identifies a kernel without its series, and without the few options that the series' files need. */
function baseId(recipe: KernelRecipe): string {
  const { source, patches, trusted, needs } = recipe;
  const own = patches.slice(0, trusted).map(({ content }) => content);
  return digest(source.id, configId({ ...recipe, needs: { ...needs, files: [] } }), ...own);
}

/**
 * Brings an output folder up to date without the series. What a series builds is thrown away, so the base and every later
 * series would otherwise compile the same files again. The base may well fail, since the series may be its fix.
 */
async function buildBase(
  recipe: KernelRecipe,
  tree: BuildTree,
  full: boolean,
  onCompile: (expected?: number) => void,
  context: BuildContext,
): Promise<void> {
  const { patches, trusted, needs } = recipe;
  const unpatched = { ...recipe, patches: patches.slice(0, trusted), recompile: undefined };
  const base = await openTree({ ...unpatched, needs: { ...needs, full: needs?.full || full } }, tree, context);
  const tolerate = (error: unknown): void => {
    if (!(error instanceof CodeError || error instanceof DroppedOption)) throw error;
  };
  await base.configure().catch(tolerate);
  if (!existsSync(join(base.outOf(full), '.config'))) return;
  // The series has to link in any case. Since Linux 6.1, the goal ./ compiles every object and links nothing.
  const canSkipLink = /^build-dir\s*:= \.$/m.test(readIfThere(join(base.src, 'Makefile')) ?? '');
  const goals = canSkipLink ? ['./'] : wholeKernel(recipe.toolchain.arch);
  await base.build(full, onCompile, ['--keep-going', ...goals]).catch(tolerate);
  writeJson(lastBuildFile(base.outOf(full)), baseId(recipe));
}

async function compile(
  recipe: KernelRecipe,
  { draft, key }: { draft: string; key: string },
  onFit: (fit: Fit) => void,
  context: BuildContext,
): Promise<KernelFacts> {
  const { source, profile, toolchain } = recipe;
  const { arch } = toolchain;
  await toolchain.check('kernel');
  using tree = await context.cache.tree(treeOf(source));
  let opened = await openTree(recipe, tree, context);
  let fit = await opened.configure();
  onFit(fit);
  const same = sameKernel<KernelFacts>(context.cache, [
    effectiveConfig(opened.outOf(fit.full)),
    source.id,
    recipe.recompile ?? [],
    ...variantOf(recipe),
  ]);
  const shared = await same.linkInto(draft);
  if (shared) return { ...shared, fit };
  if (isUnbuilt(opened.outOf(fit.full))) await context.beforeFirstBuild?.();
  const started = performance.now();
  const name = `the ${fit.full ? 'full ' : ''}${profile.name} kernel from ${source.description}`;
  let compiled = 0;
  const lastBuild = readJson<string>(lastBuildFile(opened.outOf(fit.full)));
  if (hasSeries(recipe) && lastBuild !== 'series' && lastBuild !== baseId(recipe)) {
    {
      using task = context.progress.task(`building ${name} without the patches first`);
      await buildBase(recipe, tree, fit.full, (expected) => task.advance(++compiled, expected), context);
    }
    opened = await openTree(recipe, tree, context);
    fit = await opened.configure();
  }
  const { src, patched, remember } = opened;
  const out = opened.outOf(fit.full);
  using task = context.progress.task(`building ${name} with ${toolchain.description}`);
  const diagnostics = await opened.build(fit.full, (expected) => task.advance(++compiled, expected));

  const lost = [arch.imagePath, 'vmlinux', '.config', releaseFile].find((path) => !existsSync(join(out, path)));
  if (lost) throw new CodeError(`the kernel does not build:\nmake left no ${lost} in ${out}`);
  await storeProducts({ src, out }, arch, draft, context);
  writeJson(join(draft, 'patched.json'), patched);
  writeJson(join(draft, 'options.json'), await remember(['options'], () => definedOptions(src, context.signal)));
  const release = readFileSync(join(out, releaseFile), 'utf8').trim();
  context.progress.note(
    `built ${release} in ${formatDuration(performance.now() - started)}, ${counted(compiled, 'file')} compiled`,
  );
  same.record(key);
  return { release, debugFolders: [src, out], diagnostics, fit };
}

/**
 * Finds or builds a kernel's artifact. Nothing can name a kernel for a module's undefined symbols before the module is
 * built. So that kernel is kept inside the one without those options, and whoever copies the one also gets the other.
 */
async function obtain(
  recipe: KernelRecipe,
  onFit: (fit: Fit) => void,
  context: BuildContext,
): Promise<Artifact<KernelFacts>> {
  const { source, patches, profile, toolchain, needs } = recipe;
  const inputs = [
    source.id,
    configId(recipe),
    toolchain.id,
    toolchain.arch.name,
    ...patches.map((patch) => patch.content),
  ];
  if (recipe.recompile) inputs.push(digest(recipe.recompile));
  const label = `the ${profile.name} kernel from ${source.description}`;
  const first = { ...recipe, needs: { ...needs, forSymbols: [] }, recompile: undefined };
  const inside = needs?.forSymbols?.length ? (await obtain(first, () => {}, context)).key : undefined;
  return context.cache.artifact({ kind: 'kernel', label, inputs, inside }, (draft, key) =>
    compile(recipe, { draft, key }, onFit, context),
  );
}

/** Builds the kernel unless it is in the cache. */
export async function buildKernel(asked: KernelRecipe, context: BuildContext): Promise<Kernel> {
  const recipe = withoutMetNeeds(asked);
  const { source, profile, toolchain } = recipe;
  let told = false;
  const tell = (fit?: Fit): void => {
    const line = fit && describeFit(fit, profile.name);
    if (line && !told) context.progress.note(line);
    told = true;
  };
  const artifact = await obtain(recipe, tell, context);
  const { key, folder, facts } = artifact;
  tell(facts.fit);
  return {
    ...facts,
    ...openStoredKernel(artifact, toolchain.arch, context),
    cacheKey: key,
    source: source.description,
    commit: source.commit,
    profile: profile.name,
    bus: facts.fit?.pci ? 'pci' : undefined,
    toolchain,
    builtWith: toolchain.description,
    async diagnostics(paths: string[]): Promise<Diagnostics | undefined> {
      if (recipe.recompile || paths.every((path) => facts.diagnostics?.fresh.includes(path))) return facts.diagnostics;
      return (await buildKernel({ ...recipe, recompile: paths }, context)).diagnostics?.(paths);
    },
    hasSeries: hasSeries(recipe),
    tree: kernelTree(recipe, context),
    readSource: (path) =>
      readJson<Record<string, string>>(join(folder, 'patched.json'))?.[path] ??
      readPristine(context.cache.treeFolder(treeOf(source)), source.id, path),
  };
}
