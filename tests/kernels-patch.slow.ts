// This repository's kernel patch must apply to old and new kernels, and go on applying when their files grow.
import { appendFileSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { parseDiff } from '../harness/build/patches/diff.js';
import { applyPatch, readPatch } from '../harness/build/patches/patches.js';
import { folderWith } from '../harness/testing/cli.js';
import { sourceFiles } from '../harness/testing/debian-source.js';

const patch = readPatch(packageFile('kernel-configs/patches/mysyscall.patch'));
const changed = parseDiff(patch.content).flatMap(({ from }) => from ?? []);

for (const series of ['6.1', '6.12', '7.3']) {
  t.test(`the mysyscall patch applies to ${series}`, async (t) => {
    const pristine = await sourceFiles(t, series, changed);
    for (const appended of ['', 'one more line\n']) {
      const src = folderWith(t);
      cpSync(pristine, src, { recursive: true });
      for (const path of changed) appendFileSync(join(src, path), appended);
      await applyPatch(patch, [], { src, pristine, changedBy: () => [] }, series);
      for (const path of changed)
        t.match(readFileSync(join(src, path), 'utf8'), /mysyscall/i, `${path}${appended && ', with a line appended'}`);
    }
  });
}
