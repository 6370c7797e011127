import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { digest } from '../../base/digest.js';
import { CodeError } from '../../base/errors.js';
import { suggest } from '../../spec/yaml/problems.js';
import type { BuildTree } from '../cache/cache.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import type { KernelTree } from '../kernel/kernel.js';
import type { PatchedTree } from '../sources/patched-tree.js';
import { make } from '../toolchain/make.js';
import { attemptTool, kbuildVariables, type Toolchain } from '../toolchain/toolchain.js';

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

interface BuiltSelftests {
  programs: SelftestProgram[];
  /** Holds `files`, laid out as under tools/testing/selftests. */
  root: string;
  files: string[];
}

interface Work {
  tree: BuildTree & PatchedTree;
  toolchain: Toolchain;
  context: BuildContext;
}

const selftests = 'tools/testing/selftests';
const notForGuests = /(\.([chSoad]|mk|ko|rst|cmd)|^Makefile|^\.git\w+)$/;

/** Mirrors `src` with symlinks, and really copies only one path, since selftests write beside their sources. */
function copyAmongLinks(src: string, shadow: string, [first, ...rest]: string[]): void {
  if (first === undefined) {
    cpSync(src, shadow, { recursive: true, verbatimSymlinks: true });
    return;
  }
  mkdirSync(shadow, { recursive: true });
  for (const name of readdirSync(src)) if (name !== first) symlinkSync(join(src, name), join(shadow, name));
  copyAmongLinks(join(src, first), join(shadow, first), rest);
}

function checkFolder(src: string, folder: string): void {
  const top = join(src, selftests);
  if (existsSync(join(top, folder, 'Makefile'))) return;
  const known = existsSync(top) ? readdirSync(top).filter((name) => existsSync(join(top, name, 'Makefile'))) : [];
  throw new CodeError(`this kernel has no ${selftests}/${folder}/Makefile${suggest(folder, known)}`);
}

/** Runs `make --keep-going`, and returns the build folder, the programs that it lists and the first error. */
async function makeFolder(
  folder: string,
  state: string,
  { tree, toolchain, context }: Work,
): Promise<{ built: string; listed: string[]; error?: CodeError }> {
  const src = join(tree.folder, 'src');
  const output = await tree.output(`selftests-${digest(toolchain.id).slice(0, 8)}`);
  const [headers, shadow, stamp] = [join(output, 'headers'), join(output, 'shadow'), join(output, 'state.json')];
  const built = join(shadow, selftests, folder);
  const rename = (line: string): string => line.replaceAll(`${shadow}/`, '').replaceAll(`${src}/`, '');
  const job = { toolchain, reads: [src], output, mirror: shadow, lock: tree, rename };
  if (readJson<string>(stamp) !== digest(state, folder)) {
    for (const stale of [stamp, shadow]) rmSync(stale, { recursive: true, force: true });
    mkdirSync(headers, { recursive: true });
    await make({ ...job, what: "the kernel's headers", args: ['-C', src, `O=${headers}`, 'headers'] }, context);
    copyAmongLinks(src, shadow, [...selftests.split('/'), ...folder.split('/', 1)]);
  }
  // A killed compiler may leave half a program, which make would trust.
  rmSync(stamp, { force: true });
  const args = ['-C', built, `KHDR_INCLUDES=-isystem ${headers}/usr/include`, 'USERLDFLAGS=-static -s'];
  let error: CodeError | undefined;
  try {
    await make({ ...job, what: `the selftests in ${folder}`, args: [...args, '--keep-going', 'all'] }, context);
  } catch (thrown) {
    if (!(thrown instanceof CodeError)) throw thrown;
    error = thrown;
  }
  writeJson(stamp, digest(state, folder));
  const ask = ['--silent', ...kbuildVariables(toolchain), ...args, 'COLLECTION=listed', 'emit_tests'];
  const { stdout } = await attemptTool(toolchain, 'make', ask, { ...job, writes: [output], signal: context.signal });
  return { built, listed: [...new Set(stdout.match(/(?<=^listed:).+$/gm))], error };
}

function describeProgram(file: string): SelftestProgram {
  const line = /^#!(.+)/.exec(readFileSync(file).toString('utf8', 0, 256))?.[1];
  return { name: basename(file), interpreter: line?.trim().split(/\s+/) };
}

async function compile(
  { folder, program }: SelftestChoice,
  state: string,
  draft: string,
  work: Work,
): Promise<SelftestProgram[]> {
  const src = join(work.tree.folder, 'src');
  checkFolder(src, folder);
  await work.toolchain.check('programs');
  using _task = work.context.progress.task(`building the selftests in ${folder}`);
  const { built, listed, error } = await makeFolder(folder, state, work);
  const wanted = program === undefined ? listed : [program];
  const missing = wanted.find((name) => !statSync(join(built, name), { throwIfNoEntry: false })?.isFile());
  // When one program is wanted, ignore the errors of others, which may need a library that the host lacks.
  if (error && (program === undefined || (missing && listed.includes(missing)))) throw error;
  if (missing) throw new CodeError(`the selftests in ${folder} have no "${missing}"${suggest(missing, listed)}`);
  if (wanted.length === 0) throw new CodeError(`${selftests}/${folder} lists no program for this architecture`);

  const copy = (from: string, to: string, keep: (name: string) => boolean): void => {
    const filter = (path: string): boolean => existsSync(path) && keep(basename(path));
    if (existsSync(from)) cpSync(from, join(draft, 'files', to), { recursive: true, dereference: true, filter });
  };
  copy(built, folder, (name) => wanted.includes(name) || !(listed.includes(name) || notForGuests.test(name)));
  copy(join(src, selftests, 'kselftest'), 'kselftest', (name) => /^(kselftest|ktap_helpers\.sh)$/.test(name));
  return wanted.map((name) => describeProgram(join(built, name)));
}

/** Builds static selftests from a kernel's patched source, against its own headers. */
export async function buildSelftests(
  choice: SelftestChoice,
  source: KernelTree,
  toolchain: Toolchain,
  context: BuildContext,
): Promise<BuiltSelftests> {
  const inputs = [source.id, choice.folder, choice.program ?? '', toolchain.id];
  const recipe = { kind: 'selftests', label: `the selftests in ${choice.folder}`, inputs };
  const { folder, facts, files } = await context.cache.artifact(recipe, (draft) =>
    source.withTree((tree) => compile(choice, source.id, draft, { tree, toolchain, context })),
  );
  return {
    programs: facts,
    root: join(folder, 'files'),
    files: Object.keys(files).map((path) => path.slice('files/'.length)),
  };
}
