import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packageFile } from '../../harness/base/package-files.js';
import type { BuildContext } from '../../harness/build/context.js';
import { debianTarball } from '../../harness/build/sources/debian.js';
import { type Timed, timed } from './stopwatch.js';

export const fibdrv = packageFile('kmod/fibdrv');

/** Where the benchmark works. It has a cache of its own, which it empties, and keeps its kernels between runs. */
export class Workshop {
  readonly folder: string;
  readonly cache: string;

  private constructor(
    readonly context: BuildContext,
    /** The kernel's source. */
    readonly tarball: string,
  ) {
    this.folder = `${context.cache.folder}-bench`;
    this.cache = join(this.folder, 'cache');
    mkdirSync(this.folder, { recursive: true });
  }

  static async open(context: BuildContext): Promise<Workshop> {
    return new Workshop(context, await debianTarball(context));
  }

  /** Times a command in the workshop's folder. Node gets none of the settings that slow its start. */
  run(command: string[], evidence: RegExp, more: Record<string, string> = {}): Promise<Timed> {
    const env = { NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined, KERNRIG_CACHE: this.cache, ...more };
    return timed(command, evidence, { cwd: this.folder, env, signal: this.context.signal });
  }

  /** Times a command of kernrig's on the kernel that virtme-ng can boot too. */
  kernrig([command = '', ...args]: string[], evidence: RegExp, env?: Record<string, string>): Promise<Timed> {
    const kernel = ['--config', packageFile('tools/bench/kernrig.yaml'), '--kernel', this.tarball];
    return this.run([...kernrig, command, ...kernel, '--profile', 'virtme', ...args], evidence, env);
  }

  /** That kernel's image. */
  async image(): Promise<string> {
    return (await this.kernrig(['build'], /Image$/m)).stdout.trim();
  }

  /** The folders of one kind of artifact in the workshop's cache. */
  artifacts(kind: string): string[] {
    const folder = join(this.cache, 'artifacts');
    return readdirSync(folder).flatMap((name) => (name.startsWith(`${kind}-`) ? join(folder, name) : []));
  }

  remove(...paths: string[]): void {
    for (const path of paths) rmSync(path, { recursive: true, force: true });
  }

  write(name: string, text: string): string {
    const file = join(this.folder, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    return file;
  }

  /** Writes a suite whose tests each read a number from fibdrv, and returns the arguments and evidence of its run. */
  suite(tests: number, module = fibdrv): [args: string[], evidence: RegExp] {
    const steps = [
      { open: { path: '/dev/fibonacci', as: 'dev' } },
      { read: { fd: 'dev', count: 1, offset: 10 }, expect: { ret: 55 } },
    ];
    const suite = { modules: [module], tests: [{ name: 'test $n', for: { n: { from: 1, to: tests } }, steps }] };
    const file = this.write(`${tests}.yaml`, JSON.stringify(suite));
    return [['run', file, '--out', 'out'], new RegExp(`^${tests} passed, 0 failed$`, 'm')];
  }
}

/** The command, as a user starts it. */
export const kernrig = [process.execPath, packageFile('bin/kernrig.js')];
