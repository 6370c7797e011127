import { renameSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { endWithTest, folderWith, kernrig, until, writeFiles } from '../../testing/cli.js';
import { follow } from '../../testing/terminal.js';
import { tinyProject } from '../../testing/tiny-kernel.js';
import { FileWatcher } from './file-watcher.js';

const suite = (step) => `files: { /in: ../in.txt }\ntests: [{ name: t, steps: [${step}] }]`;
const oracle = (wanted) => `export default (text) => text === '${wanted}' || 'not ${wanted}';`;

t.test('a run follows every save, a broken suite and an edited oracle included', async (t) => {
  const checked = suite('{ run: cat /in, expect: { stdout: { verify: ../oracle.mjs } } }');
  const cwd = folderWith(t, { 'suites/a.yaml': checked, 'in.txt': 'one', 'oracle.mjs': oracle('one') });
  const child = kernrig(['run', '--watch', '--config', packageFile('kernrig.yaml'), '--out', 'suites/out'], { cwd });
  endWithTest(t, child);
  const { expect, printed } = follow(child);
  const after = async (files, pattern) => {
    writeFiles(cwd, files);
    t.match((await expect(/^[\s\S]*?waiting for a change/))[0], pattern);
  };
  await after({}, '1 passed');
  await after({ 'in.txt': 'two' }, /in.txt changed[\s\S]*not one/);
  await after({ 'oracle.mjs': oracle('two') }, '1 passed');
  await after({ 'suites/a.yaml': 'tets: []' }, /unknown key "tets"/);

  writeFiles(cwd, { 'suites/a.yaml': suite('{ run: sleep 1000, timeout: 1h }') });
  await expect(/using (TCG|KVM)/);
  await after({ 'suites/a.yaml': checked }, /did not finish[\s\S]*1 passed/);
  t.equal(printed().match(/ changed$/gm).length, 5, 'its own results set off nothing');
  child.kill('SIGINT');
  t.equal((await child).exitCode, 130);
});

t.test('a run does not outlive a watch that is killed', async (t) => {
  const cwd = folderWith(t, { 'suites/a.yaml': suite('{ run: sleep 9999, timeout: 2h }'), 'in.txt': '' });
  const child = kernrig(['run', '--watch', '--config', packageFile('kernrig.yaml')], { cwd });
  await follow(child).expect(/using (TCG|KVM)/);
  child.kill('SIGKILL');
  // Its output ends only when the run, which shares it, has gone too.
  t.match((await child).stdout, 'the run did not finish');
});

t.test('a kernel that only the matrix names is watched', async (t) => {
  const { root, start } = tinyProject(t, {
    'kernrig.yaml': 'matrix: { kernel: ./linux }',
    'suites/a.yaml': 'tests: [{ name: t, requires: { kernel: ">2" }, steps: [run: "true"] }]',
  });
  const child = start(['run', '--watch', '--matrix']);
  endWithTest(t, child);
  const { expect } = follow(child);
  await expect(/waiting for a change/);
  writeFiles(root, { 'linux/other.c': 'edited\n', 'suites/b.txt': '' });
  t.equal((await expect(/(\S+) changed/))[1], 'linux/other.c');
});

t.test('a path that is wrong from the start is refused', async (t) => {
  const ended = await kernrig(['run', '--watch', 'absent'], { cwd: folderWith(t) });
  t.match(ended, { exitCode: 2, stderr: /absent: no such file/ });
});

t.test('replaced files, links and deep folders count; what editors and Kbuild leave does not', async (t) => {
  const root = folderWith(t, { 'mod/src/a.c': '', 'shared/b.h': '', 'shared/other.h': '' });
  symlinkSync('../shared/b.h', join(root, 'mod/b.h'));
  const changed = new Set();
  using watcher = new FileWatcher([], (path) => changed.add(relative(root, path)));
  for (const path of ['mod', 'later/file']) watcher.add({ path: join(root, path) });
  const noise = ['mod/src/.a.c.swp', 'mod/src/a.c~', 'mod/src/a.o', 'mod/a.ko', 'mod/4913', 'shared/other.h'];
  writeFiles(root, Object.fromEntries(noise.map((path) => [path, 'x'])));
  renameSync(join(root, 'mod/src/a.c~'), join(root, 'mod/src/a.c'));
  writeFiles(root, { 'shared/b.h': 'x', 'later/file': 'x' });
  await until(() => changed.has('later'));
  t.same([...changed].sort(), ['later', 'mod/src/a.c', 'shared/b.h']);
});
