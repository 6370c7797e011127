import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { packageFile } from '../base/package-files.js';
import { folderWith, kernrig, withResults, writeFiles } from '../testing/cli.js';
import { filesUnder, testGit } from '../testing/git.js';
import { tinyTree } from '../testing/tiny-kernel.js';

/** A tiny tree that "builds" this project's kernel by copying it. What its commits change is a selftest. */
function bootableTree(artifact) {
  const lines = (...all) => all.join('\n\t');
  return {
    ...tinyTree,
    'built/config': readFileSync(join(artifact, 'config')),
    'built/image': readFileSync(join(artifact, 'bzImage')),
    Makefile: [
      lines('tinyconfig olddefconfig:', 'cp built/config $(O)/.config'),
      lines(
        'bzImage:',
        'sh scripts/compile main.c',
        'mkdir -p $(O)/arch/x86/boot $(O)/include/config',
        'cp built/image $(O)/arch/x86/boot/bzImage',
        'echo 1.2.3 | tee $(O)/vmlinux > $(O)/include/config/kernel.release',
      ),
      'modules headers:\n',
    ].join('\n'),
    'tools/testing/selftests/sums/Makefile': `all:\nemit_tests:\n\t@for it in *.sh; do echo $(COLLECTION):$$it; done\n`,
    'tools/testing/selftests/sums/perl.sh': '#!/usr/bin/env perl\n',
  };
}

const selftest = (first, second) => ({
  'tools/testing/selftests/sums/add.sh': `#!/bin/sh\necho 1..2; echo ${first} 1 small; echo ${second} 2 large\n`,
});

async function history(folder, commits) {
  const git = testGit(folder);
  await git('init');
  for (const [subject, files] of Object.entries(commits)) {
    writeFiles(folder, files);
    await git('add', '.');
    await git('commit', '--allow-empty', '--message', subject);
  }
  return (name) => git('rev-parse', name);
}

t.test("a kernel's history, with an interruption", async (t) => {
  const { stdout: image } = await kernrig(['build'], { cwd: packageFile(), reject: true });
  const cwd = folderWith(t, {
    'kernrig.yaml': 'profile: preempt',
    'suites/sums.yaml': 'tests: [{ name: adds, steps: [ktap: { kselftest: sums }] }]',
  });
  const linux = join(cwd, 'linux');
  writeFiles(linux, bootableTree(dirname(image)));
  const commitOf = await history(linux, {
    start: selftest('ok', 'ok'),
    'break another case': selftest('not ok', 'ok'),
    'break the build': { 'main.c': 'run: echo main.c:1: error: no >&2; false\n' },
    'mend both': { 'main.c': '', ...selftest('ok', 'ok') },
    '::error::plant it': selftest('ok', 'not ok'),
  });
  writeFiles(linux, { 'main.c': 'run: false # uncommitted\n' });
  const before = filesUnder(linux);
  const args = ['bisect', '--kernel', './linux', '--good', 'HEAD~4', '--bad', 'HEAD', '--repeat', '1', '--out', 'out'];
  const start = () => kernrig(args, { cwd, env: { KERNRIG_CACHE: join(cwd, 'cache'), GIT_DIR: join(linux, '.git') } });

  function interrupted() {
    const run = start();
    run.stderr.on('data', (text) => `${text}`.includes('testing ') && run.kill('SIGTERM'));
    return withResults(run, join(cwd, 'out'));
  }
  t.match(await interrupted(), { exitCode: 143, results: { complete: false } });
  writeFiles(cwd, { 'kernel-configs/preempt.yaml': 'extends: preempt\nslowdown: 2\n' });
  t.notMatch((await interrupted()).stderr, /resuming/, 'an edited profile makes another search');

  const { exitCode, stdout, stderr, results } = await withResults(start(), join(cwd, 'out'));
  const planted = await commitOf('HEAD');
  t.equal(exitCode, 0, stderr);
  t.match(stderr, /resuming/);
  t.notMatch(stderr, /confirming/);
  t.match(stdout, `${planted} is the first bad commit`);
  t.notMatch(stdout, /^\s*::/m, 'a subject stays text');
  t.match(results.bisection, { firstBad: planted, sought: 'sums › adds: not ok: sums:add.sh › large' });
  t.match(
    results.bisection.commits.find(({ subject }) => subject === 'break the build'),
    { mark: 'skip', reason: /does not build: main.c:1: error: no/ },
  );
  t.match(results.tests, [{ status: 'fail', kernel: { commit: planted }, again: `#${planted}` }]);
  t.same(
    results.tests[0].cases.map(({ status, path }) => `${status} ${path.join('/')}`),
    ['fail sums:add.sh', 'pass sums:add.sh/small', 'fail sums:add.sh/large', 'skip sums:perl.sh'],
  );
  t.same(filesUnder(linux), before, 'the tree, its index and its HEAD are as they were');
});

t.test("a module's history, on a finding", async (t) => {
  const cwd = folderWith(t, { 'suite.yaml': 'modules: [./driver]\ntests: [{ name: loads, steps: [run: "true"] }]' });
  const driver = (body) => ({
    'driver/Kbuild': 'obj-m := driver.o\n',
    'driver/driver.c': `#include <linux/module.h>
static int start(void) { ${body}; return 0; }
static void stop(void) {}
module_init(start);
module_exit(stop);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("A module with a history");
`,
  });
  const commitOf = await history(cwd, { start: driver(''), warn: driver('WARN_ON(1)'), nothing: {} });
  const flags = ['--module', 'driver', '--suite', 'suite.yaml', '--finding', 'in start', '--repeat', '1'];
  const { exitCode, stdout, stderr } = await kernrig(
    ['bisect', '--good', 'HEAD~2', '--bad', 'HEAD', ...flags, '--config', packageFile('kernrig.yaml')],
    { cwd },
  );
  t.equal(exitCode, 0, stderr);
  t.match(stdout, `${await commitOf('HEAD~1')} is the first bad commit`);
});

t.test('wrong calls', async (t) => {
  const cwd = folderWith(t, { 'suites/s.yaml': 'tests: [{ name: t, steps: [run: ls] }]' });
  for (const [flags, stderr] of [
    [['--kernel', 'debian'], /the kernel debian has no git history/],
    [['--module', '.'], /holds no module of the selected tests/],
    [['--metric', 'a', '--repeat', '4'], /--repeat must be at least 5 with --metric/],
    [['--clock', 'wall', '--clock', 'instructions'], /may be given only once/],
    [['--metric', 'a', '--finding', 'b'], /cannot be used with/],
  ])
    t.match(await kernrig(['bisect', '--good', 'a', '--bad', 'b', ...flags], { cwd }), { exitCode: 2, stderr });
});
