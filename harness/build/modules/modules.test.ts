import { cpSync, existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { runCheck } from '../../testing/check.js';
import {
  assertFailures,
  assertPassed,
  folderWith,
  greeter,
  runPaths,
  runSuite,
  writeFiles,
} from '../../testing/cli.js';

const module = (body) => `#include <linux/module.h>\n${body}\nMODULE_LICENSE("GPL");\nMODULE_DESCRIPTION("test");\n`;

t.test('modules and programs follow their content, from a folder with spaces in its name', async (t) => {
  // The folder's name is new each time, and so is the content, so that nothing is in the cache yet.
  const root = folderWith(t, {
    '我的 项目/suite.yaml': `modules: [./my module]\nprograms: [./say.c]\ntests: [{ name: t, steps: [{ run: say; dmesg | tail -n 1, expect: { stdout: never } }] }]`,
    '我的 项目/say.c': '#include <stdio.h>\n#include "my module/greeting.h"\nint main(void) { puts(GREETING); }\n',
  });
  const copy = join(root, '我的 项目/my module');
  cpSync(greeter, copy, { recursive: true });
  const say = (word) => {
    writeFileSync(join(copy, 'greeting.h'), `/* ${root} */\n#define GREETING "${word}"\n`);
    utimesSync(join(copy, 'greeting.h'), 1, 1);
  };
  const run = () => runPaths(t, [join(root, '我的 项目')]);

  say('hello');
  assertFailures(t, await run(), { t: /stdout is "hello\\n.*hello, kernel"/ });
  t.strictSame(readdirSync(copy), readdirSync(greeter), 'the folder is left as it was');
  t.notMatch((await run()).stderr, /building|booting/, 'a second run builds nothing and boots nothing');
  say('howdy');
  assertFailures(t, await run(), { t: /stdout is "howdy\\n.*howdy, kernel"/ });

  writeFileSync(join(copy, 'Makefile'), `${readFileSync(join(copy, 'Makefile'))}\nccflags-y += -Dwhom=1\n`);
  const broken = await run();
  assertFailures(t, broken, { t: /does not build:\n.*error: .*\nthe whole log: /s });
  t.equal(broken.exitCode, 1);
});

t.test("a rebuild remembers the kernel's probes of the compiler, and repeats those of the module", async (t) => {
  const root = folderWith(t, {
    'mine/Kbuild': 'obj-m := mine.o\nccflags-y += $(call try-run,grep -q yes $(src)/answer,-DSAID=1,-DSAID=0)\n',
    'mine/mine.c': module('#error said\n'),
    'mine/answer': 'no',
    'suite.yaml': 'modules: [./mine]\ntests: [{ name: t, steps: [{ run: dmesg, expect: { stdout: never } }] }]',
  });
  const start = 'static int start(void) { pr_info("said %d\\n", SAID); return 0; }\nmodule_init(start);';
  const run = (files) => {
    writeFiles(join(root, 'mine'), files);
    return runPaths(t, [join(root, 'suite.yaml')]);
  };
  const saidIn = ({ out, results }) => /said (\d)/.exec(readFileSync(join(out, results.tests[0].log), 'utf8'))[1];
  const copy = dirname(/the whole log: (\S+)/.exec((await run({})).results.tests[0].message)[1]);
  const [record, commands] = ['.kernrig-probes', '.mine.o.cmd'].map((name) => join(copy, name));
  t.notOk(existsSync(record), 'a failed build keeps no answer');
  t.equal(saidIn(await run({ 'mine.c': module(`/* ${root} */\n${start}`) })), '0');
  t.match(readFileSync(commands, 'utf8'), ' -fno-stack-clash-protection ');

  writeFileSync(record, readFileSync(record, 'utf8').replace(/(-fno-stack-clash-protection -c .*>)y/, '$1n'));
  t.equal(saidIn(await run({ answer: 'yes' })), '1', "the module's probe ran again");
  t.notMatch(readFileSync(commands, 'utf8'), ' -fno-stack-clash-protection ', "the kernel's probe did not");
});

t.test("a module may use an earlier folder's exports", async (t) => {
  const files = {
    'base/Kbuild': 'obj-m := base.o\n',
    'base/base.c': module('int answer = 42;\nEXPORT_SYMBOL(answer);'),
    'user/Kbuild': 'obj-m := user.o\n',
    'user/user.c': module(
      'extern int answer;\nstatic int start(void) { pr_info("got %d\\n", answer); return 0; }\nstatic void stop(void) {}\nmodule_init(start);\nmodule_exit(stop);',
    ),
  };
  assertPassed(
    t,
    await runSuite(t, 'modules: [./base, ./user]\ntests: [{ name: t, steps: [log: got 42] }]', { files }),
  );
});

t.test('modules that need each other fail to load', async (t) => {
  const using = (own, other) =>
    module(`extern int ${other};\nint ${own}, *${own}_uses = &${other};\nEXPORT_SYMBOL(${own});`);
  const files = {
    'pair/Kbuild': 'obj-m := hen.o egg.o\n',
    'pair/hen.c': using('hen', 'egg'),
    'pair/egg.c': using('egg', 'hen'),
  };
  const run = await runSuite(t, 'modules: [./pair]\ntests: [{ name: t, steps: [run: "true"] }]', { files });
  assertFailures(t, run, { t: /cannot load \w+: ENOENT\nkernel: .*Unknown symbol/ });
});

t.test('a misspelt module or parameter is a mistake in the spec', async (t) => {
  const steps = (text) => `tests: [{ name: t, steps: [${text}] }]`;
  t.match(await runSuite(t, `modules: [{ path: ${greeter}, params: { whon: x } }]\n${steps('run: "true"')}`), {
    exitCode: 2,
    stderr: /no parameter "whon"; did you mean "whom"/,
  });
  t.match(await runSuite(t, `modules: [${greeter}]\n${steps('unload: greeter_tset')}`), {
    exitCode: 2,
    stderr: /suite.yaml:2:\d+: .*did you mean "greeter_test"/,
  });
});

t.test("a module's own steps run on the copy, and a module that does not build leaves the others usable", async (t) => {
  const files = {
    'mine/dkms.conf': `PACKAGE_VERSION=1.5\nPRE_BUILD="configure $kernelver"\nMAKE="make WORD='v \${PACKAGE_VERSION}'"\n`,
    'mine/configure': '#!/bin/sh\ntest ! -e Makefile && sed "s/@RELEASE@/$1/" Makefile.in > Makefile\n',
    'mine/Makefile.in': `obj-m := good.o bad.o user.o\nall:\n\tfalse\nmade.h:\n\techo '#define MADE "$(WORD) for @RELEASE@"' > $@\n`,
    'mine/good.c': module(
      '#include "made.h"\nstatic int start(void) { pr_info(MADE "\\n"); return 0; }\nmodule_init(start);',
    ),
    'mine/bad.c': '#error unfinished\nEXPORT_SYMBOL(of_bad);\n',
    'mine/user.c': module('extern int of_bad;\nint *uses = &of_bad;'),
    'all.yaml': 'modules: [./mine]\ntests: [{ name: all, steps: [run: "true"] }]',
    'one.yaml':
      'modules: [{ path: ./mine, only: good }]\ntests: [{ name: one, steps: [log: { contains: v 1.5 for }] }]',
  };
  const root = folderWith(t, files);
  const run = await runPaths(t, [join(root, 'all.yaml'), join(root, 'one.yaml')]);
  t.match(run.results.tests, [
    { status: 'fail', message: /bad\.c:1:2: error: #error unfinished.*bad, user failed.*"only: \[good\]"/s },
    { status: 'pass' },
  ]);
  const { tests, exitCode } = await runCheck(t, [
    join(root, 'mine'),
    '--profile',
    'preempt',
    '--grep',
    'load and unload',
  ]);
  t.strictSame(
    [exitCode, ...tests.map(({ id, status }) => `${id}: ${status}`)],
    [1, 'mine#build: fail', 'good#load and unload: pass'],
  );
  t.equal(readdirSync(join(root, 'mine')).length, 6, 'the folder is left as it was');
});

t.test('a PRE_BUILD that fails is a failed build', async (t) => {
  const files = {
    'mine/dkms.conf': 'PRE_BUILD=pre.sh',
    'mine/pre.sh': 'echo no frobnicator; exit 3',
    'mine/a.c': module(''),
  };
  const run = await runSuite(t, 'modules: [./mine]\ntests: [{ name: t, steps: [run: "true"] }]', { files });
  assertFailures(t, run, { t: /PRE_BUILD of its dkms.conf, pre.sh, ended with status 3\nno frobnicator/ });
});
