import { cpSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { runAction } from '../../testing/action-runner.js';
import { assertPassed, folderWith, greeter, kernrig, runSuite, writeFiles } from '../../testing/cli.js';
import { filesUnder } from '../../testing/git.js';
import { tinyTree } from '../../testing/tiny-kernel.js';

// Assemble the parts of an O= folder that kernrig uses from a cached kernel.
const { stdout: image } = await kernrig(['build'], { cwd: packageFile(), reject: true });
const folder = folderWith(t);
await execa('tar', ['xf', join(dirname(image), 'headers.tar')], { cwd: folder });
cpSync(image, join(folder, 'arch/x86/boot/bzImage'));

const run = (head, ...args) =>
  runSuite(t, `${head}\ntests: [{ name: t, steps: [log: "hello, kernel"] }]`, { args: ['--kernel', folder, ...args] });

t.test('the action checks a module on it, with no profile', async (t) => {
  const inputs = { command: 'check', kernel: folder, args: `'${greeter}' --grep 'load and unload'` };
  const job = await runAction(inputs, { workspace: folderWith(t), store: folderWith(t), environment: 'self-hosted' });
  t.match(job, { exitCode: 0, summary: /1 passed/ }, { log: job.log });
});

t.test('selftests come from its source, with their helpers and modules', async (t) => {
  const script = (text) => `#!/bin/sh\n${text}\n`;
  const selftests = {
    'kselftest/ktap_helpers.sh': 'shared=1',
    'net/lib/Makefile': 'TEST_INCLUDES := defer.sh\nall emit_tests:\n',
    'net/lib/defer.sh': 'library=2',
    'other/lib.sh': 'included=3',
    'net/config': 'CONFIG_PRINTK=y\nCONFIG_VETH=m\n',
    'net/Makefile': `TEST_GEN_PROGS := unused
TEST_GEN_FILES := helper link empty broken
TEST_FILES := Makefile ../../../../Kconfig ${join(folderWith(t, { outside: '' }), 'outside')}
TEST_INCLUDES := ../other/lib.sh
TEST_GEN_MODS_DIR := modules
all: $(TEST_GEN_PROGS) $(TEST_GEN_FILES)
helper: ; echo helped > $@; touch ../../../litter
link: ; ln -s helper $@
empty: ; mkdir $@
unused: ; touch $@
broken: ; @echo 'broken.c:1:1: error: no library' >&2; false
emit_tests: ; @for it in unused *.sh; do echo $(COLLECTION):$$it; done
`,
    'net/modules/Makefile': 'obj-m += tiny.o\n',
    'net/modules/tiny.c': '#include <linux/module.h>\nMODULE_DESCRIPTION("Tiny");\nMODULE_LICENSE("GPL");\n',
    'net/whole.sh': script(`set -e; . ../kselftest/ktap_helpers.sh; . lib/defer.sh; . ../other/lib.sh
test $shared$library$included$(cat link) = 123helped -a -L link -a -d empty -a -f Makefile -a -f Kconfig -a ! -e unu*
test ! -e outside
insmod modules/tiny.ko`),
    'net/skips.sh': script('echo starting; echo "SKIP: Could not run test without ip tool"; echo bye; exit 4'),
    'net/wants.sh': script('./broken'),
  };
  const source = folderWith(t, { ...tinyTree, Makefile: 'headers:\n' });
  writeFiles(join(source, 'tools/testing/selftests'), selftests);
  symlinkSync(source, join(folder, 'source'));
  t.teardown(() => rmSync(join(folder, 'source')));
  const before = filesUnder(source);
  const suite = `tests:
  - { name: runs, steps: [{ ktap: { kselftest: ["net:whole.sh", "net:skips.sh"] }, expect: { passed: 1 } }] }
  - { name: skips, steps: [ktap: { kselftest: "net:skips.sh" }] }
  - { name: wants, steps: [ktap: { kselftest: "net:wants.sh" }] }
  - { name: misspelt, steps: [ktap: { kselftest: "net:hole.sh" }] }`;
  const { named, stderr } = await runSuite(t, suite, { args: ['--kernel', folder] });
  const reason = 'Could not run test without ip tool';
  t.equal(named('runs').status, 'pass', stderr);
  t.strictSame(named('runs').notes, [
    'the selftests ask for options that this kernel lacks: CONFIG_VETH',
    `net:skips.sh was skipped: ${reason}`,
  ]);
  t.match(named('skips'), { status: 'skip', message: `every case was skipped: ${reason}` });
  t.match(named('wants'), { status: 'fail', message: 'broken.c:1:1: error: no library' });
  t.match(named('misspelt'), { status: 'fail', message: 'did you mean "whole.sh"' });
  t.match(stderr, 'without the helpers that were not built: broken');
  t.strictSame(filesUnder(source), before, 'the source is only read');
});

t.test('a finished build boots as it is, and takes no patches or options', async (t) => {
  const passing = await run(`profile: preempt\nmodules: [${greeter}]`);
  assertPassed(t, passing);
  t.match(passing.stderr, "the project's patches are left out");
  t.notMatch(passing.stderr, /building the \w+ kernel/);

  t.match(await run('profile: debug'), {
    exitCode: 2,
    stderr: /debug.config:\d+: CONFIG_KASAN=y is asked for, and it has n/,
  });
  t.match(await run('kconfig: [KUNIT=y]'), { exitCode: 2, stderr: /suite.yaml:1: CONFIG_KUNIT=y is asked for/ });
  t.match(await run('requires: { kconfig: [KUNIT=y] }'), { results: { tests: [{ status: 'skip' }] } });
  t.match(await run('', '--patch', 'suite.yaml'), { exitCode: 2, stderr: /cannot take --patch/ });

  const compiled = join(folder, 'include/config/auto.conf');
  writeFileSync(compiled, readFileSync(compiled, 'utf8').replace('CONFIG_VIRTIO_CONSOLE=y', ''));
  t.match(await run(''), { exitCode: 2, stderr: /build it with CONFIG_VIRTIO_CONSOLE=y$/ });
});
