import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { runAction } from '../../testing/action-runner.js';
import { assertPassed, folderWith, greeter, kernrig, runSuite } from '../../testing/cli.js';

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
