import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../harness/base/package-files.js';
import { openKernelProvider } from '../../harness/build/kernel/kernel-provider.js';
import { readProject } from '../../harness/spec/project/project.js';
import { atMost, type Measurement } from './measurement.js';
import { kernrig, type WorkFolder } from './work-folder.js';

// What a user waits for on the first day, and on each day after it.

/** Times a bare `check` of a module with a heap overflow, from an empty cache to the finding. */
export async function firstFinding(folder: WorkFolder): Promise<Measurement[]> {
  const command = [...kernrig, 'check', packageFile('harness/testing/notebook'), '--out', 'out'];
  const { ours } = await folder.alternate(1, {
    async ours() {
      await using check = folder.follow(command, { KERNRIG_CACHE: folder.emptied('empty-cache'), CI: '' });
      return await check.until(/found on Linux .*\n +notebook\.c:\d+/);
    },
  });
  folder.remove(join(folder.path, 'empty-cache'));
  return [atMost(60, { work: 'from an empty cache to a true finding of `check`', ours })];
}

const changedFiles = 300;
const coreHeaders = ['sched.h', 'mm.h', 'fs.h'].map((name) => `include/linux/${name}`);

/** A patch that adds a declaration to some core headers, and to C files from all over the tree. */
function dayOfChanges(src: string): string {
  const sources = ['drivers', 'fs', 'kernel', 'mm', 'net']
    .flatMap((top) => readdirSync(join(src, top), { recursive: true }).map((path) => `${top}/${path}`))
    .filter((path) => path.endsWith('.c'))
    .sort();
  const step = Math.floor(sources.length / changedFiles);
  return [...coreHeaders, ...sources.filter((_, index) => index % step === 0)]
    .map((path) => {
      const [first] = readFileSync(join(src, path), 'utf8').split('\n', 1);
      return `--- a/${path}\n+++ b/${path}\n@@ -1 +1,2 @@\n+extern int day_${Date.now()};\n ${first}\n`;
    })
    .join('');
}

/** Times the build of this project's `preempt` kernel, in the usual cache, after a day's changes to its source. */
export async function dayAfter(folder: WorkFolder): Promise<Measurement[]> {
  const provider = await openKernelProvider({}, readProject(packageFile('kernrig.yaml')), folder.context);
  const { tree } = await provider('preempt', []);
  const patch = (await tree?.withTree(async (it) => dayOfChanges(join(it.folder, 'src')))) ?? '';
  const args = ['build', '--patch', folder.write('day.patch', patch)];
  const { seconds, stderr } = await folder.inProject('preempt', args, /files compiled/);
  const work = `\`preempt\` after changes to ${changedFiles} files and ${coreHeaders.length} core headers`;
  const result = /[\d,]+ files compiled/.exec(stderr)?.[0] ?? '';
  return [{ work, ours: `${Math.round(seconds)} s`, baseline: '', result }];
}
