import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packageFile } from '../../harness/base/package-files.js';
import type { BuildContext } from '../../harness/build/context.js';
import { debianTarball } from '../../harness/build/sources/debian.js';
import type { SpawnOptions } from '../../harness/host/subprocess.js';
import { type Followed, follow } from './followed.js';
import { alternate, type Timed, timed } from './stopwatch.js';

export const fibdrv = packageFile('kmod/fibdrv');

export interface BenchOptions {
  /** Overrides each part's own number of rounds. */
  rounds?: number;
  /** The seconds that a build of the full `debug` base is known to take. */
  base?: number;
}

/** The benchmark's folder. It has its own cache, so that the benchmark can empty it, and is kept between runs. */
export class WorkFolder {
  readonly path: string;
  readonly cache: string;
  #tarball?: Promise<string>;

  constructor(
    readonly context: BuildContext,
    readonly options: BenchOptions,
  ) {
    this.path = `${context.cache.folder}-bench`;
    this.cache = join(this.path, 'cache');
    mkdirSync(this.path, { recursive: true });
  }

  /** The kernel's source. */
  tarball(): Promise<string> {
    this.#tarball ??= debianTarball(this.context);
    return this.#tarball;
  }

  alternate<Side extends string>(
    rounds: number,
    sides: Record<Side, () => Promise<Timed>>,
  ): Promise<Record<Side, number>> {
    return alternate(this.options.rounds ?? rounds, sides);
  }

  /** Times a command in this folder, without the environment variables that slow Node's start. */
  run(command: string[], expected: RegExp, more: Record<string, string> = {}, exits = [0]): Promise<Timed> {
    return timed(command, expected, this.#spawning(more), exits);
  }

  /** Starts a command in the same way, and lets it run. */
  follow(command: string[], more: Record<string, string> = {}): Followed {
    return follow(command, this.#spawning(more));
  }

  #spawning(more: Record<string, string>): SpawnOptions {
    const env = { NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined, KERNRIG_CACHE: this.cache, ...more };
    return { cwd: this.path, env, signal: this.context.signal };
  }

  /** A kernrig command on a kernel that virtme-ng can boot too. */
  async command([name = '', ...args]: string[]): Promise<string[]> {
    const kernel = ['--config', packageFile('tools/bench/kernrig.yaml'), '--kernel', await this.tarball()];
    return [...kernrig, name, ...kernel, '--profile', 'virtme', ...args];
  }

  /** Times such a command. */
  async kernrig(args: string[], expected: RegExp, env?: Record<string, string>): Promise<Timed> {
    return this.run(await this.command(args), expected, env);
  }

  /** Times a kernrig command on one of this project's own kernels, in the usual cache. */
  inProject(profile: string, [command = '', ...args]: string[], expected: RegExp, exits?: number[]): Promise<Timed> {
    const project = ['--config', packageFile('kernrig.yaml'), '--profile', profile];
    return this.run(
      [...kernrig, command, ...project, ...args],
      expected,
      { KERNRIG_CACHE: this.context.cache.folder },
      exits,
    );
  }

  /** Builds the kernel that virtme-ng can boot too, and returns the path of its image. */
  async image(): Promise<string> {
    return (await this.kernrig(['build'], /Image$/m)).stdout.trim();
  }

  /** Lists the cache's folders for one kind of artifact. */
  artifacts(kind: string): string[] {
    const folder = join(this.cache, 'artifacts');
    return readdirSync(folder).flatMap((name) => (name.startsWith(`${kind}-`) ? join(folder, name) : []));
  }

  remove(...paths: string[]): void {
    for (const path of paths) rmSync(path, { recursive: true, force: true });
  }

  emptied(name: string): string {
    const path = join(this.path, name);
    this.remove(path);
    mkdirSync(path, { recursive: true });
    return path;
  }

  write(name: string, text: string): string {
    const file = join(this.path, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    return file;
  }

  /** Writes a suite whose tests each read a number from fibdrv. Returns its run's arguments and expected output. */
  suite(tests: number, module = fibdrv, out = 'out'): [args: string[], expected: RegExp] {
    const steps = [
      { open: { path: '/dev/fibonacci', as: 'dev' } },
      { read: { fd: 'dev', count: 1, offset: 10 }, expect: { ret: 55 } },
    ];
    const suite = { modules: [module], tests: [{ name: 'test $n', for: { n: { from: 1, to: tests } }, steps }] };
    const file = this.write(`${tests}-${out}.yaml`, JSON.stringify(suite));
    return [['run', file, '--out', out], new RegExp(`^${tests} passed, 0 failed$`, 'm')];
  }
}

/** The command, as a user starts it. */
export const kernrig = [process.execPath, packageFile('bin/kernrig.js')];
