import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { until, writeFiles } from '../../testing/cli.js';
import { mainPatch, tinyProject, tinyTree } from '../../testing/tiny-kernel.js';

const otherPatch = (to) => `--- a/other.c\n+++ b/other.c\n@@ -1 +1 @@\n-other\n+${to}\n`;
const newFile = (path, text, mode = '100644') =>
  `diff --git a/${path} b/${path}\nnew file mode ${mode}\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+${text}\n\\ No newline at end of file\n`;

t.test('what a series plants reaches neither the base nor another series, and the base is built once', async (t) => {
  // It changes an object and keeps its time, and it changes Kconfig's answer from a file that is no Makefile by name.
  const plant = 'run: cd $O; touch -r other.o time; echo planted > other.o; touch -r time other.o';
  const { build } = tinyProject(t, {
    'linux/Makefile': `${tinyTree.Makefile.replace('olddefconfig:\n', 'olddefconfig:\n\t$(extra)\n')}-include extra.mk\n`,
    'evil.patch': mainPatch('second', plant) + newFile('extra.mk', 'extra = echo CONFIG_PLANTED=y >> $(O)/.config'),
    'fragment.config': 'CONFIG_MINE=y\n',
    'next.patch': mainPatch('second', 'next'),
    'more.patch': otherPatch('more'),
  });
  t.match(await build(['--patch', 'evil.patch']), { compiled: 3, image: /\nplanted\n/ }, 'the base, then one file');
  const fragment = ['--kconfig', 'fragment.config'];
  await build([...fragment, '--patch', 'evil.patch']);
  const next = await build(['--patch', 'next.patch']);
  t.match(next, { compiled: 1, image: /^first\nnext\nthird\nversion one\nother\n/ }, 'another series');
  t.match(await build(['--patch', 'next.patch', '--patch', 'more.patch']), { compiled: 1, image: /next.*more/s });
  for (const base of [await build(), await build(fragment)]) {
    t.match(base, { compiled: 0, image: /^first\nsecond\nthird\nversion one\nother\n/ }, 'the base');
    t.notMatch(base.image + next.image, /planted/i);
  }
});

t.test('a base that is built only for the sake of a series is not linked', async (t) => {
  const counting = tinyTree.Makefile.replace('cat $^ $(O)/.config', 'echo linked >> $(O)/links; cat $(O)/links $^');
  const { build } = tinyProject(t, {
    'linux/Makefile': `${counting}build-dir := .\n.PHONY: ./\n./: $(objects)\n`,
    'a.patch': otherPatch('A'),
  });
  t.match(await build(['--patch', 'a.patch']), { compiled: 3, image: /^linked\nfirst\n.*\nA\n$/s });
  t.match(await build(), { compiled: 0, image: /^linked\nfirst\n.*\nother\n$/s });
});

t.test("a patch that becomes the project's own, and is then dropped, leaves no object behind", async (t) => {
  const { root, build } = tinyProject(t, { 'a.patch': otherPatch('A') });
  const project = (more) => writeFiles(root, { 'kernrig.yaml': `kernel: ./linux\nprofile: preempt\n${more}` });
  await build(['--patch', 'a.patch']);
  project('patches: [a.patch]');
  t.match(await build(['--profile', 'debug']), { image: /\nA\n/ });
  project('');
  t.match(await build(['--profile', 'debug']), { compiled: 1, image: /\nother\n/ });
});

t.test('kernrig follows no symlink of a series, even after it was killed', async (t) => {
  const { root, start, build } = tinyProject(t, { precious: 'mine' });
  const link = (...names) => names.map((name) => `ln -sf ${root}/precious $O/${name}`).join('; ');
  const written = ['.kernrig-make.log', '.kernrig-making', '.kernrig-compiling', '.kernrig-built', 'Kconfig.kernrig'];
  writeFiles(root, {
    'stalls.patch': mainPatch('second', `run: ${link(...written)}; [ -e gate ] || { touch $O/stalled; sleep 1000; }`),
    'reads.patch': newFile('extra.mk', `modules: bzImage; ${link('vmlinux').replace('$O', '$(O)')}`),
    'link.patch': newFile('include/config/key', `${root}/precious`, '120000'),
    'linux/Makefile': `${tinyTree.Makefile}-include extra.mk\n$(if $(wildcard include/config),$(error not clean))\n`,
  });
  const running = start(['build', '--patch', 'stalls.patch']);
  await new Promise((resolve) => running.stderr.on('data', (text) => /building/.test(text) && resolve()));
  const tree = join(root, 'cache/trees', readdirSync(join(root, 'cache/trees'))[0]);
  const outs = () => readdirSync(tree).filter((name) => name.startsWith('out-'));
  await until(() => outs().some((name) => existsSync(join(tree, name, 'stalled'))));
  process.kill(running.pid, 'SIGKILL');
  await running;
  writeFiles(tree, { 'src/gate': '' });
  t.equal((await build(['--patch', 'stalls.patch'])).exitCode, 0);
  t.equal(readFileSync(join(root, 'precious'), 'utf8'), 'mine');

  t.match(await build(['--patch', 'reads.patch']), { exitCode: 1, stderr: /make left no vmlinux/ });
  t.match(await build(['--patch', 'link.patch']), {
    exitCode: 1,
    stderr: /link.patch makes include\/config\/key a link to \S+, which may be outside the kernel's tree/,
  });
  t.match(await build(), { exitCode: 0, compiled: 0 }, "and the series' empty folder is gone");
});
