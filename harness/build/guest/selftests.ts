import { cpSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { digest } from '../../base/digest.js';
import { CodeError } from '../../base/errors.js';
import { suggest } from '../../spec/yaml/problems.js';
import type { BuildContext } from '../context.js';
import type { KernelTree } from '../kernel/kernel.js';
import { codeOf, selftestsPath } from '../kernel/selftest-wishes.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import { installFolder, installShared } from './selftest-files.js';
import { type Listing, SelftestFolders } from './selftest-folder.js';

/** A folder of the kernel's selftests, or one program of it. */
export interface SelftestChoice {
  folder: string;
  program?: string;
}

export interface SelftestProgram {
  name: string;
  /** For a script, the words after its "#!". */
  interpreter?: string[];
}

interface SelftestFacts {
  programs: SelftestProgram[];
  /** The folders of the selftests' own modules, from the top of the selftests. */
  moduleFolders: string[];
  /** The helpers that did not build, and that the programs do not name. */
  unbuilt: string[];
}

interface BuiltSelftests extends SelftestFacts {
  /** Holds the files for the guest, laid out as under tools/testing/selftests. */
  root: string;
  /** Holds the source of `moduleFolders`. */
  moduleRoot: string;
}

/** The folder with the helpers of all network tests. */
const netLibrary = 'net/lib';

const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

function checkFolder(src: string, folder: string): void {
  const top = join(src, selftestsPath);
  if (existsSync(join(top, folder, 'Makefile'))) return;
  const known = existsSync(top) ? readdirSync(top).filter((name) => existsSync(join(top, name, 'Makefile'))) : [];
  throw new CodeError(`this kernel has no ${selftestsPath}/${folder}/Makefile${suggest(folder, known)}`);
}

/** Any file of the folder may be named, such as a helper that its Makefile does not list as a test. */
function checkProgram(folder: string, program: string, { path, programs, generatedHelpers }: Listing): void {
  const file = join(path, program);
  if (programs.includes(program) || generatedHelpers.includes(file) || isFile(file)) return;
  throw new CodeError(`the selftests in ${folder} have no "${program}"${suggest(program, programs)}`);
}

const interpreterOf = (file: string): string[] | undefined =>
  /^#!(.+)/
    .exec(readFileSync(file).toString('utf8', 0, 256))?.[1]
    ?.trim()
    .split(/\s+/);

/** A folder's ksft_runner.sh runs those of its tests that are not programs, such as packetdrill's. */
function describeProgram(file: string): SelftestProgram {
  const [name, runner] = [basename(file), join(dirname(file), 'ksft_runner.sh')];
  if (statSync(file).mode & 0o100 || !isFile(runner)) return { name, interpreter: interpreterOf(file) };
  return { name, interpreter: [...(interpreterOf(runner) ?? ['sh']), './ksft_runner.sh'] };
}

/** The words of a script, among which are the names of the files that it uses. A compiled program has none. */
const wordsOf = (file: string): string[] =>
  isFile(file) && interpreterOf(file) ? (codeOf(file).match(/\w[\w.+-]*/g) ?? []) : [];

/** The programs of a folder that one program has no use for, directly or through the scripts that it names. */
function unusedBy(program: string, { path, generatedPrograms }: Listing): string[] {
  const used = new Set([program]);
  for (const name of used) for (const word of wordsOf(join(path, name))) if (word.length < 256) used.add(word);
  return generatedPrograms.filter((it) => !used.has(basename(it)));
}

/** Lists a folder, and then the network's library if the folder uses it. */
async function listWithLibrary(folder: string, folders: SelftestFolders): Promise<[Listing, ...Listing[]]> {
  const own = await folders.list(folder);
  const library = join(folders.top, netLibrary);
  const isUsed = /^(drivers\/)?net(\/|$)/.test(folder) || own.includes.some((it) => it.startsWith(library));
  return isUsed && folder !== netLibrary && isFile(join(library, 'Makefile'))
    ? [own, await folders.list(netLibrary)]
    : [own];
}

async function compile(
  { folder, program }: SelftestChoice,
  folders: SelftestFolders,
  draft: string,
): Promise<SelftestFacts> {
  const { top } = folders;
  const listings = await listWithLibrary(folder, folders);
  const [own] = listings;
  if (program !== undefined) checkProgram(folder, program, own);
  const wanted = (program === undefined ? own.programs : [program]).map((name) => join(own.path, name));
  const leftOut = program === undefined ? [] : unusedBy(program, own);
  const named = new Set([...wanted.map((it) => basename(it)), ...wanted.flatMap(wordsOf)]);
  if (program === undefined) await folders.build(folder);
  for (const { path, generatedPrograms, generatedHelpers } of listings) {
    // A helper may need a library that the host lacks. That is an error only if a wanted script names the helper.
    await folders.buildWhatBuilds(relative(top, path), leftOut);
    const missing = [...generatedPrograms, ...generatedHelpers].filter((it) => !existsSync(it));
    const needed = missing.filter((it) => named.has(basename(it)));
    if (needed.length > 0) await folders.build(relative(top, path), needed);
  }
  if (!wanted.every(isFile)) await folders.build(folder);
  const absent = wanted.find((it) => !isFile(it));
  if (absent) throw new CodeError(`the selftests in ${folder} have no "${basename(absent)}"`);
  if (wanted.length === 0) throw new CodeError(`${selftestsPath}/${folder} lists no program for this architecture`);

  for (const listing of listings) installFolder(top, listing, leftOut, join(draft, 'files'));
  installShared(top, join(draft, 'files'));
  const programs = wanted.map(describeProgram);
  // Only scripts load modules.
  const moduleFolders = programs.some((it) => it.interpreter) ? own.moduleFolders.map((it) => relative(top, it)) : [];
  for (const it of moduleFolders) cpSync(join(top, it), join(draft, 'sources', it), { recursive: true });
  const unbuilt = listings.flatMap((it) => it.generatedHelpers).filter((it) => !existsSync(it));
  return { programs, moduleFolders, unbuilt: unbuilt.map((it) => basename(it)) };
}

/** Changes when the host gains a tool or a library, without which some helper may not have built. */
const hostPackages = (): string =>
  digest(['/usr/bin', '/usr/include'].map((folder) => (existsSync(folder) ? readdirSync(folder) : [])));

/** Builds static selftests from a kernel's patched source, against its own headers. */
export async function buildSelftests(
  choice: SelftestChoice,
  source: KernelTree,
  toolchain: Toolchain,
  context: BuildContext,
): Promise<BuiltSelftests> {
  const label = `the selftests in ${choice.folder}`;
  const inputs = [source.id, choice.folder, choice.program ?? '', toolchain.id, hostPackages()];
  const build = (draft: string): Promise<SelftestFacts> =>
    source.withTree(async (tree) => {
      checkFolder(join(tree.folder, 'src'), choice.folder);
      await toolchain.check('programs');
      using _task = context.progress.task(`building ${label}`);
      const output = await tree.output(`selftests-${digest(toolchain.id).slice(0, 8)}`);
      const folders = new SelftestFolders(tree, output, source.id, toolchain, context);
      return await folders.open(() => compile(choice, folders, draft));
    });
  const built = await context.cache.artifact({ kind: 'selftests', label, inputs }, build);
  return { ...built.facts, root: join(built.folder, 'files'), moduleRoot: join(built.folder, 'sources') };
}
