import { cpSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CodeError, EnvironmentError } from '../../base/errors.js';
import type { BuildTree } from '../cache/cache.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { selftestsPath } from '../kernel/selftest-wishes.js';
import { make } from '../toolchain/make.js';
import { attemptTool, kbuildVariables, type Toolchain } from '../toolchain/toolchain.js';

/** The lists of lib.mk that name a folder's files. Documentation/dev-tools/kselftest.rst describes them. */
const lists = {
  generatedPrograms: ['TEST_GEN_PROGS', 'TEST_CUSTOM_PROGS'],
  generatedHelpers: ['TEST_GEN_PROGS_EXTENDED', 'TEST_GEN_FILES'],
  helpers: ['TEST_PROGS_EXTENDED', 'TEST_FILES'],
  includes: ['TEST_INCLUDES'],
  moduleFolders: ['TEST_GEN_MODS_DIR'],
};

/** What a folder's Makefile says. All but `programs`, which has the names of the tests, are absolute paths. */
export type Listing = { path: string; programs: string[] } & Record<keyof typeof lists, string[]>;

/** A folder's modules are built for each kernel, like any other module. */
const withoutModules = 'TEST_GEN_MODS_DIR=';

/** Mirrors `src` with symlinks, and really copies only `tools`, where selftests build their programs and libraries. */
function mirror(src: string, shadow: string): void {
  mkdirSync(shadow, { recursive: true });
  for (const name of readdirSync(src)) if (name !== 'tools') symlinkSync(join(src, name), join(shadow, name));
  cpSync(join(src, 'tools'), join(shadow, 'tools'), { recursive: true, verbatimSymlinks: true });
}

/** Runs the Makefiles of the selftests on a copy, which is kept for as long as the source stays the same. */
export class SelftestFolders {
  /** The copy of tools/testing/selftests. */
  readonly top: string;
  readonly #src: string;
  readonly #output: string;
  /** How the Makefiles spell the files that they list. make takes a relative and an absolute path for two targets. */
  readonly #targets = new Map<string, string>();

  /** `state` identifies the source in the locked `tree`, and `output` is the folder in it to build in. */
  constructor(
    private readonly tree: BuildTree,
    output: string,
    private readonly state: string,
    private readonly toolchain: Toolchain,
    private readonly context: BuildContext,
  ) {
    this.#src = join(tree.folder, 'src');
    this.#output = output;
    this.top = join(this.#at('shadow'), selftestsPath);
  }

  /** Brings the copy and the kernel's headers up to date, and then runs `work`, which may call the other methods. */
  async open<T>(work: () => Promise<T>): Promise<T> {
    const [stamp, shadow, headers] = [this.#at('state.json'), this.#at('shadow'), this.#at('headers')];
    const isCurrent = readJson<string>(stamp) === this.state;
    // A killed compiler may leave half a program, which make would trust.
    rmSync(stamp, { force: true });
    if (!isCurrent) {
      rmSync(shadow, { recursive: true, force: true });
      mkdirSync(headers, { recursive: true });
      await this.#make("the kernel's headers", ['-C', this.#src, `O=${headers}`, 'headers']);
      mirror(this.#src, shadow);
    }
    try {
      const result = await work();
      writeJson(stamp, this.state);
      return result;
    } catch (error) {
      if (error instanceof CodeError) writeJson(stamp, this.state);
      throw error;
    }
  }

  async list(folder: string): Promise<Listing> {
    const path = join(this.top, folder);
    // A folder may name its modules only if KDIR looks like a kernel that has been built.
    writeFileSync(this.#at('Module.symvers'), '');
    const prints = Object.entries(lists).map(
      ([key, names]) => `$(foreach it,${names.map((name) => `$(${name})`).join(' ')},$(info kernrig-${key}:$(it)))`,
    );
    const query = [`KDIR=${this.#output}`, `--eval=kernrig-list: ; ${prints.join('')}`, 'COLLECTION=kernrig-programs'];
    const stdout = await this.#attempt([
      ...this.#argumentsFor(folder),
      '--silent',
      ...query,
      'kernrig-list',
      'emit_tests',
    ]);
    const listed = (key: string): string[] => [...new Set(stdout.match(new RegExp(`(?<=^kernrig-${key}:).+$`, 'gm')))];
    for (const it of [...listed('generatedPrograms'), ...listed('generatedHelpers')])
      this.#targets.set(resolve(path, it), it);
    // The files are copied outside the sandbox, so a Makefile may not name any of the host's own.
    const within = (root: string, key: string): string[] =>
      listed(key).filter((it) => resolve(path, it).startsWith(`${root}/`));
    const paths = Object.keys(lists).map((key) => [
      key,
      within(key === 'moduleFolders' ? this.top : this.#at('shadow'), key).map((it) => resolve(path, it)),
    ]);
    return { ...Object.fromEntries(paths), path, programs: within(this.top, 'programs') };
  }

  /** Builds some of a folder's listed files, or else all of them, and throws the first error. */
  async build(folder: string, files?: string[]): Promise<void> {
    const targets = files?.map((it) => this.#targets.get(it) ?? it) ?? ['all'];
    await this.#make(`the selftest folder ${folder}`, [...this.#argumentsFor(folder), withoutModules, ...targets]);
  }

  /** Builds as much of a folder as will build, except for the files in `leftOut`. */
  async buildWhatBuilds(folder: string, leftOut: string[]): Promise<void> {
    const args = [
      `-j${this.context.jobs}`,
      withoutModules,
      ...leftOut.map((it) => `--assume-old=${this.#targets.get(it)}`),
    ];
    await this.#attempt([...this.#argumentsFor(folder), ...args, 'all']);
  }

  #at(name: string): string {
    return join(this.#output, name);
  }

  #argumentsFor(folder: string): string[] {
    const includes = `KHDR_INCLUDES=-isystem ${this.#at('headers')}/usr/include`;
    return ['-C', join(this.top, folder), '--keep-going', includes, 'USERLDFLAGS=-static -s'];
  }

  async #make(what: string, args: string[]): Promise<void> {
    const rename = (line: string): string =>
      line.replaceAll(`${this.#at('shadow')}/`, '').replaceAll(`${this.#src}/`, '');
    const { toolchain, tree: lock } = this;
    const paths = { reads: [this.#src], output: this.#output, mirror: this.#at('shadow') };
    await make({ what, args, toolchain, ...paths, lock, rename }, this.context);
  }

  async #attempt(args: string[]): Promise<string> {
    const { toolchain, tree: lock } = this;
    const paths = { cwd: this.#output, reads: [this.#src], writes: [this.#output], mirror: this.#at('shadow') };
    const options = { ...paths, lock, signal: this.context.signal };
    const { stdout, signal } = await attemptTool(toolchain, 'make', [...kbuildVariables(toolchain), ...args], options);
    if (signal) throw new EnvironmentError(`cannot build the selftests: make was ended by ${signal}`);
    return stdout;
  }
}
