import { appendFileSync, copyFileSync, cpSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { longerByAtMost, type Measurement, timesAtMost } from './measurement.js';
import type { Timed } from './stopwatch.js';
import { fibdrv, type WorkFolder } from './work-folder.js';

const bareTree = (folder: WorkFolder): string => join(folder.path, 'linux');

function make(folder: WorkFolder, expected: RegExp, ...args: string[]): Promise<Timed> {
  return folder.run(['make', `-j${folder.context.jobs}`, '-C', bareTree(folder), ...args], expected);
}

const makeKernel = (folder: WorkFolder): Promise<Timed> => make(folder, /bzImage is ready/, 'bzImage', 'modules');

/** Builds kernrig's config by hand in a new tree. Only make is timed. */
async function bareBuild(folder: WorkFolder): Promise<Timed> {
  const tree = bareTree(folder);
  folder.remove(tree);
  mkdirSync(tree);
  await folder.run(
    ['tar', '--extract', '--strip-components=1', '--file', await folder.tarball(), '--directory', tree],
    /^/,
  );
  copyFileSync(join(dirname(await folder.image()), 'config'), join(tree, '.config'));
  return makeKernel(folder);
}

/** Returns a unique line of C, so that no cached build matches. */
const newLine = (): string => `static const long edited_${Date.now()} __attribute__((used)) = 1;`;

/** Times the build of a whole kernel. kernrig starts from the tarball and an empty cache. */
export async function wholeKernel(folder: WorkFolder): Promise<Measurement[]> {
  folder.remove(folder.cache);
  const times = await folder.alternate(1, {
    ours: () => folder.kernrig(['build'], /files? compiled/),
    theirs: () => bareBuild(folder),
  });
  return [timesAtMost(1.05, { work: 'a kernel, from its tarball and an empty cache', against: 'make', ...times })];
}

/** Times a rebuild after a one-line change to a module, and after one to the kernel. */
export async function edits(folder: WorkFolder): Promise<Measurement[]> {
  if (!existsSync(join(bareTree(folder), 'Module.symvers'))) await bareBuild(folder);
  const copyOfModule = (name: string): string => {
    cpSync(fibdrv, join(folder.path, name), { recursive: true });
    return join(folder.path, name);
  };
  const [ourCopy, watchedCopy, theirCopy] = [copyOfModule('ours'), copyOfModule('watched'), copyOfModule('theirs')];
  const [args, passed] = folder.suite(1, watchedCopy, 'watched-out');
  await using watch = folder.follow(await folder.command([...args, '--watch']));
  /** The pause lets the watch get ready for its next run, as it does while a user types. */
  async function verdict(): Promise<Timed> {
    const timed = await watch.until(passed);
    await sleep(1000);
    return timed;
  }
  await verdict();
  const edited = (file: string, build: () => Promise<Timed>) => (): Promise<Timed> => {
    appendFileSync(file, `${newLine()}\n`);
    return build();
  };
  const sides = {
    ours: edited(join(ourCopy, 'device.c'), () => folder.kernrig(...folder.suite(1, ourCopy))),
    watched: edited(join(watchedCopy, 'device.c'), verdict),
    theirs: edited(join(theirCopy, 'device.c'), () => make(folder, /fibdrv\.ko/, `M=${theirCopy}`, 'modules')),
  };
  for (const warmUp of Object.values(sides)) await warmUp();
  const module = await folder.alternate(5, sides);

  const file = 'fs/proc/version.c';
  const patch = (): string =>
    folder.write(
      'one.patch',
      `--- a/${file}\n+++ b/${file}\n@@ -1 +1,2 @@\n+${newLine()}\n // SPDX-License-Identifier: GPL-2.0\n`,
    );
  const kernel = await folder.alternate(3, {
    ours: () => folder.kernrig(['build', '--patch', patch()], /files? compiled/),
    theirs: edited(join(bareTree(folder), file), () => makeKernel(folder)),
  });
  return [
    longerByAtMost(0.5, { work: 'a line of a module edited, to the verdict', against: 'Kbuild', ...module }),
    longerByAtMost(0.25, { work: 'the same under --watch', against: 'Kbuild', ...module, ours: module.watched }),
    timesAtMost(1.5, { work: 'a one-file patch, to a built kernel', against: 'make', ...kernel }),
  ];
}
