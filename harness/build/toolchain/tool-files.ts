import { readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import which from 'which';
import { isSystemPath, ownHome } from '../../host/sandbox/file-system.js';
import { isUnder, routeTo } from '../../host/sandbox/paths.js';
import { attempt, type SpawnOptions } from '../../host/subprocess.js';
import { readIfThere } from '../../host/whole-file.js';

// Finds the files of the tools that are installed outside the system's folders, so that the sandbox can show those files
// and nothing else of the folders around them.

const binutils = 'as ld ar nm objcopy objdump readelf size strip'.split(' ');

/** The other programs that a build may look for on PATH. */
const helpers =
  `gcc cc make flex bison m4 bc perl python3 awk sed bash pkg-config openssl pahole rustc bindgen rsync cpio
  gzip xz zstd lz4 clang ld.lld`.split(/\s+/);

const ofDistribution = /^\/(usr\/(?!local\/)|s?bin\/)/;

const largestScript = 2 ** 16;

/** Every match on PATH, since a wrapper such as ccache runs the next program of its own name. */
const matchesOf = (name: string): string[] =>
  (which.sync(name, { all: true, nothrow: true }) ?? []).map((path) => (isAbsolute(path) ? path : resolve(path)));

const realOf = (path: string): string => routeTo(path)?.real ?? path;

function scriptAt(file: string): string | undefined {
  const text = statSync(file).size <= largestScript ? readIfThere(file) : undefined;
  return text?.startsWith('#!') ? text : undefined;
}

/** Whether a compiler, and any other that it may stand in for, is the distribution's own, whose parts every sandbox shows. */
export function isPackaged(compiler: string): boolean {
  const files = [compiler, ...matchesOf(basename(compiler))].map(realOf);
  return files.every((file) => ofDistribution.test(file) && isSystemPath(file) && !scriptAt(file));
}

/** The parts of an installation's prefix that hold programs and their data. Beside them may be the user's settings. */
function partsOf(prefix: string): string[] {
  const [real, home] = [realOf(prefix), ownHome() ?? '/'];
  if (isSystemPath(real) || !routeTo(prefix)) return [prefix];
  // Here bin/ has the user's own scripts, and share/ the data of every desktop program.
  const isPersonal = isUnder(home, real) || real === realOf(join(home, '.local'));
  const parts = readdirSync(prefix).filter((name) =>
    /^(lib(32|64|exec)?|include|sysroot|\w+(-\w+)?-linux(-\w+)?)$/.test(name),
  );
  return [...parts, ...(isPersonal ? ['share/bison'] : ['bin', 'share'])].map((name) => `${prefix}/${name}`);
}

/** Collects programs with the files that they need. */
class ToolFiles {
  readonly paths = new Set<string>();
  readonly #binaries = new Set<string>();

  addProgram(name: string): void {
    for (const path of matchesOf(name)) {
      if (this.paths.has(path)) continue;
      this.paths.add(path);
      const real = realOf(path);
      const script = scriptAt(real);
      // A distribution's scripts name only its own programs.
      if (script && !ofDistribution.test(real)) this.#addNamedIn(script);
      if (script || isSystemPath(real)) continue;
      this.#binaries.add(real);
      if (basename(dirname(real)) === 'bin') this.addPrefix(dirname(dirname(real)));
    }
  }

  /** A script on PATH is often the shim of a version manager, which needs the home folder. The system's program will do. */
  addHelper(name: string): void {
    const matches = matchesOf(name);
    const binary = matches.find((path) => !scriptAt(realOf(path)));
    const chosen = binary ?? matches[0];
    if (chosen) this.addProgram(chosen);
  }

  addPrefix(prefix: string): void {
    for (const part of partsOf(prefix)) this.paths.add(part);
  }

  /** Adds the shared libraries of the programs, which may belong to other installations. */
  async withLibraries(options: SpawnOptions): Promise<string[]> {
    const listing = this.#binaries.size > 0 ? (await attempt('ldd', [...this.#binaries], options)).stdout : '';
    return [...this.paths, ...(listing.match(/(?<=^\s+(?:\S+ => )?)\/.*(?= \(0x\w+\)$)/gm) ?? [])];
  }

  /** Adds the programs that a wrapper script runs, and the folders in which it has them look for more. */
  #addNamedIn(script: string): void {
    const code = script.replace(/^\s*#(?!!).*/gm, '').replace(/\$HOME\b"?|\$\{HOME\}"?|~(?=\/)/g, () => homedir());
    const quoted = code.match(/(?<=["'])\/[^"'\n]+/g) ?? [];
    for (const word of new Set([...code.split(/[\s"'=:;!()`]+/), ...quoted])) {
      if (/^\/.*\/(bin|lib(32|64)?)\/?$/.test(word)) this.addPrefix(dirname(word));
      else if (isAbsolute(word)) this.addProgram(word);
      else if (/^\w[\w.+-]*$/.test(word)) this.addHelper(word);
    }
  }
}

/** Asks a compiler where its parts are, which also finds the compiler behind any wrapper. */
async function addCompilerParts(files: ToolFiles, compiler: string, options: SpawnOptions): Promise<void> {
  const questions = ['-v', '-print-search-dirs', '-print-sysroot', '-print-prog-name=cc1'];
  const [version, search, sysroot, cc1] = await Promise.all(questions.map((it) => attempt(compiler, [it], options)));
  const driver = /^COLLECT_GCC=(.*)/m.exec(version?.stderr ?? '')?.[1];
  for (const program of [driver, cc1?.stdout.trim()]) if (program && isAbsolute(program)) files.addProgram(program);
  const lists = search?.stdout.match(/(?<=^(?:install|programs|libraries): =?)\/.*/gm) ?? [];
  for (const folder of [...lists.flatMap((list) => list.split(':')), sysroot?.stdout.trim() ?? '']) {
    if (!isAbsolute(folder) || !routeTo(folder)) continue;
    const prefix = /^(.+?)\/(?:bin(?:\/\.\.\/|\/?$)|lib(?:64|exec)?\/(?:gcc|clang)\/)/.exec(folder)?.[1];
    if (prefix) files.addPrefix(prefix);
    if (basename(folder) !== 'bin') files.paths.add(folder);
  }
}

/** The files of a compiler, of the binutils with a `prefix`, and of the other programs that Kbuild runs. */
export async function toolchainFiles(compiler: string, prefix: string, options: SpawnOptions): Promise<string[]> {
  const files = new ToolFiles();
  for (const name of [compiler, basename(compiler), ...binutils.map((it) => `${prefix}${it}`)]) files.addProgram(name);
  for (const name of [...(prefix ? binutils : []), ...helpers]) files.addHelper(name);
  // With rustup, rustc only starts a compiler that lies in this folder. Kconfig asks for its version in every build.
  files.paths.add(join(homedir(), '.rustup'));
  if (!isPackaged(compiler)) await addCompilerParts(files, compiler, options);
  return files.withLibraries(options);
}

/** The files of one program. */
export function programFiles(program: string, options: SpawnOptions): Promise<string[]> {
  const files = new ToolFiles();
  files.addProgram(program);
  return files.withLibraries(options);
}
