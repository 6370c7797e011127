import { appendFileSync, copyFileSync, cpSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { longerByAtMost, type Row, timesAtMost } from './row.js';
import { alternate, type Timed } from './stopwatch.js';
import { fibdrv, type Workshop } from './workshop.js';

const bareTree = (workshop: Workshop): string => join(workshop.folder, 'linux');

function make(workshop: Workshop, evidence: RegExp, ...args: string[]): Promise<Timed> {
  return workshop.run(['make', `-j${workshop.context.jobs}`, '-C', bareTree(workshop), ...args], evidence);
}

const makeKernel = (workshop: Workshop): Promise<Timed> => make(workshop, /bzImage is ready/, 'bzImage', 'modules');

/** Builds kernrig's config by hand in a new tree. Only make is timed. */
async function bareBuild(workshop: Workshop): Promise<Timed> {
  const tree = bareTree(workshop);
  workshop.remove(tree);
  mkdirSync(tree);
  await workshop.run(
    ['tar', '--extract', '--strip-components=1', '--file', workshop.tarball, '--directory', tree],
    /^/,
  );
  copyFileSync(join(dirname(await workshop.image()), 'config'), join(tree, '.config'));
  return makeKernel(workshop);
}

/** A line of C that no earlier build has seen. */
const newLine = (): string => `static const long edited_${Date.now()} __attribute__((used)) = 1;`;

/** A whole kernel. kernrig starts from the tarball and an empty cache. */
export async function wholeKernel(workshop: Workshop): Promise<Row[]> {
  workshop.remove(workshop.cache);
  const times = await alternate(1, {
    ours: () => workshop.kernrig(['build'], /files? compiled/),
    theirs: () => bareBuild(workshop),
  });
  return [timesAtMost(1.1, { work: 'a kernel, from its tarball and an empty cache', against: 'make', ...times })];
}

/** One line in a module, and one in the kernel. */
export async function edits(workshop: Workshop): Promise<Row[]> {
  if (!existsSync(join(bareTree(workshop), 'Module.symvers'))) await bareBuild(workshop);
  const [ourCopy, theirCopy] = [join(workshop.folder, 'ours'), join(workshop.folder, 'theirs')];
  for (const copy of [ourCopy, theirCopy]) cpSync(fibdrv, copy, { recursive: true });
  const edited = (file: string, build: () => Promise<Timed>) => (): Promise<Timed> => {
    appendFileSync(file, `${newLine()}\n`);
    return build();
  };
  const sides = {
    ours: edited(join(ourCopy, 'device.c'), () => workshop.kernrig(...workshop.suite(1, ourCopy))),
    theirs: edited(join(theirCopy, 'device.c'), () => make(workshop, /fibdrv\.ko/, `M=${theirCopy}`, 'modules')),
  };
  for (const warmUp of Object.values(sides)) await warmUp();
  const module = await alternate(5, sides);

  const file = 'fs/proc/version.c';
  const patch = (): string =>
    workshop.write(
      'one.patch',
      `--- a/${file}\n+++ b/${file}\n@@ -1 +1,2 @@\n+${newLine()}\n // SPDX-License-Identifier: GPL-2.0\n`,
    );
  const kernel = await alternate(3, {
    ours: () => workshop.kernrig(['build', '--patch', patch()], /files? compiled/),
    theirs: edited(join(bareTree(workshop), file), () => makeKernel(workshop)),
  });
  return [
    longerByAtMost(1.5, { work: 'a line of a module edited, to the verdict', against: 'Kbuild', ...module }),
    timesAtMost(1.5, { work: 'a one-file patch, to a built kernel', against: 'make', ...kernel }),
  ];
}
