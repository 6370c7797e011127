import { join } from 'node:path';
import t from 'tap';
import { Cache } from '../../build/cache/cache.js';
import { openKernelProvider } from '../../build/kernel/kernel-provider.js';
import { readProject } from '../../spec/project/project.js';
import { tinyProject, tinyTree } from '../../testing/tiny-kernel.js';
import { conditionsHiding } from './conditionals.js';
import { reachOf } from './reach.js';

t.test('each kind of file is compiled, or has its remedy', async (t) => {
  const selftest = 'tools/testing/selftests/net/a.sh';
  const files = [
    ...['unused.c', 'fs/ext4/a.c', 'fs/ext4/a.h', 'fs/ext4/Kconfig', 'include/used.h', 'include/unused.h'],
    ...['arch/arm64/a.c', 'arch/riscv/Makefile', 'Documentation/a.rst', 'MAINTAINERS', 'tools/perf/a.c', selftest],
  ];
  const { root } = tinyProject(t, {
    ...Object.fromEntries(files.map((path) => [`linux/${path}`, 'old\n'])),
    'linux/Kbuild': 'obj-y += fs/\n',
    'linux/fs/Makefile': 'obj-$(CONFIG_EXT4_FS) += ext4/\n',
    'linux/fs/ext4/Makefile': 'obj-$(CONFIG_EXT4_FS) += ext4.o\next4-$(CONFIG_ACL) += a.o\n',
    'linux/Makefile': `${tinyTree.Makefile}\t@echo 'deps := ../src/fs/../include/used.h' > $(O)/.deps.cmd
\t@echo $(CURDIR)/unused.c > $(O)/.unused.o.cmd; touch -d 2020-01-01 $(O)/.unused.o.cmd\n`,
    'linux/other.c': '#ifdef CONFIG_NUMA\nold\n#endif\n',
  });
  const progress = { note() {}, task: () => ({ advance() {}, [Symbol.dispose]() {} }) };
  const { signal } = new AbortController();
  using cache = new Cache(join(root, 'cache'), progress, signal);
  const supply = await openKernelProvider({}, readProject(join(root, 'kernrig.yaml')), {
    cache,
    progress,
    signal,
    jobs: 1,
  });
  const edit = (path) => `--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-old\n+new\n`;
  async function reach(diffs, selftests = []) {
    const series = [{ name: 'patch', content: Buffer.from(diffs.join('')) }];
    const sides = { base: await supply(undefined, []), patched: await supply(undefined, [], series) };
    return reachOf(sides, series, selftests);
  }

  const hidden = '--- a/other.c\n+++ b/other.c\n@@ -1,3 +1,3 @@\n #ifdef CONFIG_NUMA\n-old\n+new\n #endif\n';
  const none = await reach([hidden, ...files.filter((path) => path !== 'include/used.h').map(edit)]);
  t.equal(none.reached, false);
  t.strictSame(none.remedies, {
    'other.c': 'is changed only under #if defined(CONFIG_NUMA)',
    'unused.c': 'is built by no Makefile of this kernel',
    'fs/ext4/a.c': 'needs CONFIG_EXT4_FS=y and CONFIG_ACL=y',
    'fs/ext4/a.h': 'needs CONFIG_EXT4_FS=y',
    'include/unused.h': 'is included by no file of this kernel',
    'arch/arm64/a.c': 'needs --arch arm64',
    'tools/perf/a.c': "is not used by this kernel's build",
    [selftest]: 'needs a suite that runs the selftests in net',
  });
  t.match(await reach(['include/used.h', 'unused.c'].map(edit)), { reached: true, uncompiled: ['unused.c'] });
  t.match(await reach([edit(selftest)], ['net']), { reached: true, uncompiled: { length: 0 } });
  t.match(await reach(['Documentation/a.rst', 'MAINTAINERS'].map(edit)), { reached: true, uncompiled: { length: 0 } });
  const removal = '--- a/unused.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n';
  t.match(await reach([removal, ...['fs/ext4/Kconfig', 'arch/riscv/Makefile'].map(edit)]), {
    reached: false,
    remedies: { 'fs/ext4/Kconfig': 'needs CONFIG_EXT4_FS=y', 'arch/riscv/Makefile': /does not run/, 'unused.c': /./ },
  });
  const another =
    '--- a/Makefile\n+++ b/Makefile\n@@ -1,4 +1,4 @@\n \n-objects := $(O)/main.o $(O)/other.o\n+objects := $(O)/main.o\n tinyconfig:\n \techo CONFIG_TINY=y > $(O)/.config\n';
  t.match(await reach([another]), { reached: true }, 'a Makefile that changes the image');
});

t.test('a change is hidden only by a condition that is surely false', async (t) => {
  const config = new Map(Object.entries({ ON: 'y', MOD: 'm' }));
  const cases = {
    '#ifdef CONFIG_OFF /* why */\n@\n#endif': ['defined(CONFIG_OFF)'],
    '#ifdef CONFIG_OFF\n#else\n@\n#endif': [],
    '#ifdef CONFIG_ON\n#else\n@\n#endif': ['!(defined(CONFIG_ON))'],
    '#ifdef CONFIG_MOD\n@\n#endif': ['defined(CONFIG_MOD)'],
    '#ifdef CONFIG_MOD_MODULE\n@\n#endif': [],
    '#if IS_ENABLED(CONFIG_MOD)\n@\n#endif': [],
    '#if defined(CONFIG_OFF) || defined(OTHER)\n@\n#endif': [],
    '#if OTHER && \\\ndefined CONFIG_OFF\n@\n#endif': ['OTHER &&  defined CONFIG_OFF'],
    '#if !(defined(CONFIG_OFF) && X)\n@\n#endif': [],
    '#ifndef GUARD\n#if 0\n#ifdef CONFIG_ON\n@\n#endif\n#endif\n#endif': ['0'],
    '#ifdef CONFIG_OFF\n#elif X\n@\n#endif': [],
    '#ifdef CONFIG_OFF\n@\n#endif\n@': [],
    '#if @\nx\n#endif': [],
  };
  for (const [text, wanted] of Object.entries(cases)) {
    const [before, after] = ['old', 'new'].map((word) => ({ text: text.replaceAll('@', word), config }));
    t.strictSame(conditionsHiding(before, after), wanted, JSON.stringify(text));
  }
});
