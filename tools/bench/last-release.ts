import { copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { defaultArchitecture } from '../../harness/base/architecture.js';
import { packageFile } from '../../harness/base/package-files.js';
import { capture } from '../../harness/host/subprocess.js';
import { type Measurement, timesAtMost } from './measurement.js';
import type { Timed } from './stopwatch.js';
import { fibdrv, kernrig, type WorkFolder } from './work-folder.js';

const lastRelease = { name: 'release 0.1.0', commit: 'ac80e87' };

/** Builds the last release from this clone's history, once. Returns its command. */
async function buildRelease(folder: WorkFolder): Promise<string[]> {
  const clone = join(folder.path, lastRelease.commit);
  if (!existsSync(join(clone, 'built'))) {
    const tarball = `${clone}.tar`;
    folder.remove(clone);
    mkdirSync(clone);
    await folder.run(['git', '-C', packageFile(), 'archive', '--output', tarball, lastRelease.commit], /^/);
    await folder.run(['tar', '--extract', '--file', tarball, '--directory', clone], /^/);
    // Unlike a timed command, npm keeps the user's NODE_EXTRA_CA_CERTS.
    await capture('npm', ['ci', '--include=dev', '--no-audit'], { cwd: clone, signal: folder.context.signal });
    folder.remove(tarball);
    folder.write(join(lastRelease.commit, 'built'), '');
  }
  return [process.execPath, join(clone, 'bin/kernrig.js')];
}

/** Lays out this project's lean `preempt` kernel as a finished build, which both sides can boot. Returns its image. */
async function finishedKernel(folder: WorkFolder): Promise<string> {
  const built = (await folder.inProject('preempt', ['build'], /Image$/m)).stdout.trim();
  const tree = join(folder.path, 'finished');
  const image = join(tree, defaultArchitecture.imagePath);
  folder.remove(tree);
  mkdirSync(dirname(image), { recursive: true });
  await folder.run(['tar', '--extract', '--file', join(dirname(built), 'headers.tar'), '--directory', tree], /^/);
  copyFileSync(built, image);
  return image;
}

/** Times tests in the busybox userland against the last release, on the same kernel. */
export async function besideLastRelease(folder: WorkFolder): Promise<Measurement[]> {
  const kernel = ['--config', packageFile('tools/bench/kernrig.yaml'), '--kernel', await finishedKernel(folder)];
  const side =
    (command: string[], cache: string) =>
    (tests: number): Promise<Timed> => {
      const [args, expected] = folder.suite(tests, fibdrv, `${cache}-out`);
      return folder.run([...command, ...args, ...kernel], expected, { KERNRIG_CACHE: join(folder.path, cache) });
    };
  const [ours, theirs] = [side(kernrig, 'cache'), side(await buildRelease(folder), `${lastRelease.commit}-cache`)];
  for (const warmUp of [ours, theirs]) await warmUp(1);
  const times = await folder.alternate(3, { ours: () => ours(100), theirs: () => theirs(100) });
  return [timesAtMost(1, { work: '100 tests in the busybox userland', against: lastRelease.name, ...times })];
}
