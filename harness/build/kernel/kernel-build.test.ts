import { chmodSync, readdirSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { readProject } from '../../spec/project/project.js';
import { writeFiles } from '../../testing/cli.js';
import { mainPatch, tinyProject, tinyTree } from '../../testing/tiny-kernel.js';
import { Cache } from '../cache/cache.js';
import { artifactsInside } from '../cache/kernel-keys.js';
import { openKernelProvider } from './kernel-provider.js';

t.test('a change rebuilds what it should, and nothing else does', async (t) => {
  const { root, build } = tinyProject(t, {
    'kernel-configs/mine.yaml': 'fragments: [mine.config]',
    'kernel-configs/mine.config': 'CONFIG_ONE=y\n',
    cc: '#!/bin/sh\nexec gcc "$@"\n',
  });
  chmodSync(join(root, 'cc'), 0o755);
  const edit = (path, text) => {
    writeFileSync(join(root, path), text);
    utimesSync(join(root, path), 1, 1);
  };
  const again = () => build(['--profile', 'mine', '--toolchain', './cc']);
  const listing = () =>
    readdirSync(join(root, 'linux'), { recursive: true }).map((path) => [
      path,
      statSync(join(root, 'linux', path)).ctimeMs,
    ]);

  const before = listing();
  t.match(await again(), { exitCode: 0, compiled: 2, image: /CONFIG_ONE=y/ }, 'a first build');
  t.strictSame(listing(), before, "the user's tree is not written to");
  edit('linux/main.c', tinyTree['main.c']);
  edit('kernel-configs/mine.config', '# the same\r\nONE=y');
  t.equal((await again()).compiled, undefined, 'the same content');
  edit('linux/include/version.h', 'version two\n');
  t.match(await again(), { compiled: 1, image: /version two/ }, 'a header of the same size and an old time');
  edit('kernel-configs/mine.config', 'CONFIG_TWO=y\n');
  t.match(await again(), { compiled: 0, image: /CONFIG_TWO=y/ }, 'a fragment');
  edit('linux/Makefile', tinyTree.Makefile.replace('1.2.3', '1.2.4'));
  t.match(await again(), { stderr: /built 1.2.4/ }, 'the Makefile');
  edit('cc', '#!/bin/sh\nexec gcc -O1 "$@"\n');
  t.equal((await again()).compiled, 2, 'the compiler');
});

t.test('going from one set of patches to the next is incremental', async (t) => {
  const { root, build } = tinyProject(t, {
    'kernrig.yaml': 'kernel: ./linux\npatches: [own.patch]',
    'own.patch': mainPatch('second', 'ours'),
    'a.patch': '--- a/other.c\n+++ b/other.c\n@@ -1 +1 @@\n-other\n+A\n',
    'rename.patch': 'diff --git a/other.c b/gone.c\nsimilarity index 100%\nrename from other.c\nrename to gone.c\n',
  });
  t.match(await build(), { compiled: 2, image: /ours/ });
  t.match(
    await build(['--patch', 'a.patch']),
    { compiled: 1, image: /ours.*\nA\n/s },
    "the project's own patch is not compiled again",
  );
  writeFiles(root, { 'a.patch': '--- a/other.c\n+++ b/other.c\n@@ -1 +1 @@\n-other\n+B\n' });
  t.match(await build(['--patch', 'a.patch']), { compiled: 1, image: /\nB\n/ }, 'a changed patch');
  t.match(await build(['--patch', 'rename.patch']), { exitCode: 1, stderr: /No rule to make target/ });
  writeFiles(root, { 'linux/include/version.h': 'new\n' });
  t.match(await build(), { exitCode: 0, image: /ours\nthird\nnew\nother\n/ }, 'every trace of the others is gone');
});

t.test('requests that lead to the same .config share one kernel', async (t) => {
  const { build, start } = tinyProject(t, {
    'kernel-configs/wishful.yaml': 'extends: preempt\noptional: [wishful.config]',
    'kernel-configs/wishful.config': 'CONFIG_FANCY=y\n',
    'a.patch': mainPatch('second', 'ours'),
  });
  const first = await build();
  const second = await build(['--profile', 'wishful']);
  t.match(second, { exitCode: 0, compiled: undefined, image: first.image });
  t.equal(statSync(second.stdout).ino, statSync(first.stdout).ino, 'the image is stored once');
  t.match(await build(['--profile', 'wishful', '--patch', 'a.patch']), { image: /ours/ }, 'but not with other code');
  t.match((await start(['cache', 'prune', '--all'])).stdout, /removed 4 /);
});

t.test('the kernel for undefined symbols is kept inside the one that CI can name', async (t) => {
  const { root } = tinyProject(t, { 'linux/Kconfig': 'config LEAF\n\ttristate "Leaf"\n' });
  const progress = { note() {}, task: () => ({ advance() {}, [Symbol.dispose]() {} }) };
  const { signal } = new AbortController();
  using cache = new Cache(join(root, 'cache'), progress, signal);
  const project = readProject(join(root, 'kernrig.yaml'));
  const supply = await openKernelProvider({}, project, { cache, progress, signal, jobs: 1 });
  const folder = dirname((await supply(undefined, [])).image);
  const { image, config } = await supply(undefined, [], [], { forSymbols: ['LEAF'] });
  t.equal(dirname(dirname(image)), folder);
  t.strictSame([config.get('LEAF'), config.get('IKCONFIG')], ['m', 'm']);
  t.equal(artifactsInside(folder).length, 2, 'and the action sees it');
});

t.test('a patch applies however it was saved', async (t) => {
  const text = `Subject: é\n\n${mainPatch('second', 'ours')}`;
  const saved = {
    crlf: text.replaceAll('\n', '\r\n'),
    bom: `\ufeff${text}`,
    unended: text.trimEnd(),
    utf16: Buffer.from(`\ufeff${text}`, 'utf16le'),
  };
  const { build } = tinyProject(t, { plain: text, ...saved });
  const { stdout } = await build(['--patch', 'plain']);
  for (const name of Object.keys(saved)) t.match(await build(['--patch', name]), { exitCode: 0, stdout }, name);
});

t.test('a failure names its cause', async (t) => {
  const { build } = tinyProject(t, {
    'good.patch': mainPatch('second', 'ours'),
    'stale.patch': `--- a/other.c\n+++ b/other.c\n@@ -1 +1 @@\n-other\n+A\n${mainPatch('absent', 'x')}`,
    'escape.patch': '--- /dev/null\n+++ b/../escaped\n@@ -0,0 +1 @@\n+x\n',
    'broken.patch': mainPatch('second', 'run: echo "main.c:2:1: error: no such thing" >&2; exit 1'),
    'full.patch': mainPatch('second', 'run: cat main.c > /dev/full'),
    'letter.txt': 'Dear maintainer\n',
    'kernel-configs/fancy.yaml': 'fragments: [fancy.config]',
    'kernel-configs/fancy.config': '# why\nCONFIG_FANCY=y\nCONFIG_MISSPELT=y\n',
  });
  const cases = [
    [
      ['--patch', 'stale.patch'],
      1,
      /stale.patch does not apply.*\n {2}main.c: hunk 1 \(@@ -1,3 \+1,3 @@, line 8 of the patch\)/,
    ],
    [['--patch', 'good.patch', '--patch', 'good.patch'], 1, /there already/],
    [['--patch', 'escape.patch'], 1, /outside the kernel's tree/],
    [['--patch', 'broken.patch'], 1, /does not build:\nmain.c:2:1: error: no such thing\nthe whole log: \/.*\.log$/],
    [['--patch', 'full.patch'], 3, /the disk is full/],
    [['--patch', 'letter.txt'], 2, /is not a patch/],
    [
      ['--profile', 'fancy'],
      2,
      /fancy.config:2: CONFIG_FANCY=y was dropped: it needs !SMP\n.*:3: CONFIG_MISSPELT=y was dropped: this kernel has no such option/,
    ],
    [['--toolchain', 'no-such-cc'], 3, /no-such-cc is not installed/],
    [['--kernel', '6.12'], 2, /write v6.12 for the tag, or debian:6.12/],
  ];
  for (const [args, exitCode, stderr] of cases) t.match(await build(args), { exitCode, stderr }, args.join(' '));
  t.match(
    await build(),
    { exitCode: 0, image: /^first\nsecond\nthird\nversion one\nother\n/ },
    'and leaves nothing behind',
  );
});

t.test('a truncated artifact is made again', async (t) => {
  const { build } = tinyProject(t);
  const { stdout, image } = await build();
  truncateSync(stdout, 5);
  t.match(await build(), { exitCode: 0, stderr: /damaged/, image });
  writeFileSync(stdout, 'x'.repeat(image.length));
  t.match(await build(), { exitCode: 0, stderr: /damaged/, image });
  utimesSync(stdout, 1, 1);
  t.equal((await build()).compiled, undefined, 'a new time alone, as after a copy, is no damage');
});

t.test('a tarball is a source, and so is a cache under a path that Kbuild refuses', async (t) => {
  const { root, build, start } = tinyProject(t);
  await execa('tar', ['cJf', '源 码.tar.xz', 'linux'], { cwd: root });
  const env = { KERNRIG_CACHE: join(root, 'my cache') };
  t.match(await build(['--kernel', './源 码.tar.xz'], env), {
    exitCode: 0,
    compiled: 2,
    stdout: /^\S+$/,
    stderr: /Kbuild cannot work under/,
  });
  t.match(await start(['cache', 'prune', '--all'], env), { stdout: /removed 2 / });
});

t.test('--kconfig takes a fragment or a whole .config', async (t) => {
  const { build } = tinyProject(t, {
    'fragment.config': '\ufeffCONFIG_MINE=y\r\n',
    'whole.config': '#\r\n# Automatically generated file; DO NOT EDIT.\r\nCONFIG_MINE=y\r\nCONFIG_VT=y\r\n',
    'wrong.config': 'CONFIG_MINE yes\n',
  });
  const { image: fragment } = await build(['--kconfig', 'fragment.config']);
  for (const option of ['TINY', 'PREEMPT', 'MINE']) t.match(fragment, `CONFIG_${option}=y`);
  const { image: whole } = await build(['--kconfig', 'whole.config']);
  for (const option of ['MINE', 'VT', 'VIRTIO_CONSOLE']) t.match(whole, `CONFIG_${option}=y`);
  t.notMatch(whole, /CONFIG_TINY=|CONFIG_PREEMPT=|CONFIG_VT is not set/, 'only what the guest needs is added');
  t.match(await build(['--kconfig', 'whole.config', '--profile', 'debug']), {
    image: /CONFIG_MINE=y.*CONFIG_KASAN=y/s,
  });
  t.match(await build(['--kconfig', 'wrong.config']), { exitCode: 2, stderr: /wrong.config:1:1: .*must look like/ });
});
