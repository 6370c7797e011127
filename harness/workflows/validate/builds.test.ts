import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Cache } from '../../build/cache/cache.js';
import { parseWarnings } from '../../build/kernel/compiler-warnings.js';
import { openKernelProvider } from '../../build/kernel/kernel-provider.js';
import { readProject } from '../../spec/project/project.js';
import { mainPatch, tinyProject } from '../../testing/tiny-kernel.js';
import { parseAdvice } from './checkpatch.js';
import { functionSizes } from './sizes.js';
import { compilerChanges, newCompilerWarnings, touchedFiles } from './warnings.js';

const patchOf = (text) => ({ name: 'patch', content: Buffer.from(text) });

t.test('a warning is new whatever was built before, and an old one never is', async (t) => {
  const warn = (file, line, text) => `run: echo "${file}:${line}:1: warning: ${text}" >&2`;
  const { root } = tinyProject(t, {
    'linux/main.c': `first\nsecond\nthird\n${warn('main.c', 4, 'old')}\n`,
    'linux/unused.c': 'a\n',
  });
  const noisy = patchOf(mainPatch('second', warn('main.c', 2, 'new')));
  const quiet = patchOf(
    '--- a/other.c\n+++ b/other.c\n@@ -1 +1 @@\n-other\n+A\n--- a/unused.c\n+++ b/unused.c\n@@ -1 +1 @@\n-a\n+b\n',
  );
  async function changes(series) {
    const built = [];
    const progress = { note: (text) => built.push(text), task: () => ({ advance() {}, [Symbol.dispose]() {} }) };
    const { signal } = new AbortController();
    using cache = new Cache(join(root, 'cache'), progress, signal);
    const supply = await openKernelProvider({}, readProject(join(root, 'kernrig.yaml')), {
      cache,
      progress,
      signal,
      jobs: 1,
    });
    const found = await compilerChanges(await supply(undefined, []), await supply(undefined, [], series), series);
    return { ...found, builds: built.length };
  }
  const warnings = [{ file: 'main.c', line: 2, message: 'new' }];
  t.strictSame(await changes([noisy]), { warnings, builds: 3 }, 'the base is compiled again to excuse one');
  t.strictSame(await changes([noisy]), { warnings, builds: 0 }, 'from the cache');
  t.strictSame(await changes([quiet]), { warnings: [], builds: 1 }, 'with no warning, no more is built');
  await changes([noisy, quiet]);
  const more = (from, to) => patchOf(`--- a/unused.c\n+++ b/unused.c\n@@ -1 +1 @@\n-${from}\n+${to}\n`);
  const longer = [noisy, quiet, more('b', 'c')];
  t.match(await changes(longer), { warnings, builds: 1 }, 'the base was built in between');
  t.match(await changes([...longer, more('c', 'd')]), { warnings, builds: 2 }, 'make had no reason to compile it');
});

t.test('an O= folder gives both sides its source and its .config', async (t) => {
  const { root, start } = tinyProject(t, {
    'kernrig.yaml': 'kernel: ./build\n',
    'build/.config': '# Automatically generated file; DO NOT EDIT.\nCONFIG_MINE=y\n',
    'suites/a.yaml': 'tests: [{ name: t, requires: { kernel: ">2" }, steps: [run: "true"] }]',
    'a.patch': mainPatch('second', 'ours'),
  });
  symlinkSync('../linux', join(root, 'build/source'));
  const { stderr } = await start(['validate', 'a.patch']);
  const artifacts = join(root, 'cache/artifacts');
  const images = readdirSync(artifacts)
    .filter((name) => name.startsWith('kernel-'))
    .map((name) => readFileSync(join(artifacts, name, 'bzImage'), 'utf8'));
  t.match(images.sort(), [/\nours\n.*CONFIG_MINE=y/s, /\nsecond\n.*CONFIG_MINE=y/s], { stderr });
  t.notMatch(images.join(), /CONFIG_TINY=/);
});

t.test("a warning in a header's macro belongs to the file that used it, and follows a rename", async (t) => {
  const format = (file, line) => [
    'In file included from include/linux/printk.h:7,',
    "include/linux/kern_levels.h:5:25: warning: format '%d' expects argument of type 'int' [-Wformat=]",
    "include/linux/printk.h:9:2: note: in expansion of macro 'printk'",
    `${file}:${line}:9: note: in expansion of macro 'pr_info'`,
  ];
  const touched = touchedFiles([
    patchOf('diff --git a/mm/a.c b/mm/b.c\nsimilarity index 100%\nrename from mm/a.c\nrename to mm/b.c\n'),
  ]);
  const patched = [
    ...format('mm/b.c', 12),
    ...format('mm/b.c', 40),
    ...format('mm/untouched.c', 1),
    'mm/b.o: warning: objtool: f+0x1c: unreachable instruction',
    "    inlined from 'f' at mm/b.c:50:2:",
    'include/linux/fortify-string.h:1:1: warning: write beyond size of field',
  ];
  t.strictSame(
    newCompilerWarnings(parseWarnings(format('mm/a.c', 10)), parseWarnings(patched), touched).map(
      ({ file, line }) => `${file}:${line}`,
    ),
    ['mm/b.c:40', 'mm/b.c:undefined', 'mm/b.c:50'],
  );
});

t.test('the output of nm and of checkpatch', async (t) => {
  const listing = [
    '01 10 t f.isra.0',
    '02 08 t f.cold',
    '03 10 t __pfx_f',
    '04 20 D data',
    '05 T unsized',
    '06 01 W weak',
  ];
  t.strictSame(
    [...functionSizes(listing.join('\n'))],
    [
      ['f', 24],
      ['weak', 1],
    ],
  );
  t.strictSame(parseAdvice('mm/a.c:3: ERROR:SPACING: space required\npatch:4: WARNING:TYPO_SPELLING: teh\n'), [
    { level: 'error', type: 'SPACING', message: 'space required', file: 'mm/a.c', line: 3 },
    { level: 'warning', type: 'TYPO_SPELLING', message: 'teh' },
  ]);
});
