import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { build, runSuites } from 'kernrig';
import t, { Test } from 'tap';
import { packageFile } from '../base/package-files.js';
import { folderWith, greeter } from '../testing/cli.js';

const config = packageFile('kernrig.yaml');
const rig = await build({ config, modules: [{ path: greeter, load: false }, packageFile('kmod/fibdrv')] });
t.teardown(() => rig.close());
const warn = 'echo now > /sys/module/greeter_test/parameters/warn';

t.test('a script loads, runs and makes system calls on a kernel of its own', async (t) => {
  await using machine = await rig.start();
  t.equal((await machine.run('uname -r')).stdout, `${rig.release}\n`);
  await machine.load('greeter-test', { whom: 'script' });
  t.ok((await machine.log()).includes('hello, script'));
  await machine.unload('greeter-test');

  const fibonacci = await machine.open('/dev/fibonacci');
  t.equal(await fibonacci.lseek(92), 92n);
  t.equal((await fibonacci.read(1)).ret, 7540113804746346429n, 'all 64 bits');
  await fibonacci.close();
  await t.rejects(fibonacci.read(1), /has been closed/);

  const file = await machine.open('/tmp/bytes', ['creat', 'rdwr']);
  t.equal(await file.write(Uint8Array.of(0, 255, 10)), 3n);
  t.equal(await file.write(''), 0n);
  t.strictSame(await file.read(8, 1), { ret: 2n, data: Buffer.of(255, 10) });
  await file.lseek(0);
  const fionread = 0x541b;
  t.equal((await file.ioctl(fionread, Buffer.alloc(4))).data.readInt32LE(), 3);
  t.equal(await file.poll(['out'], '0ms'), 4);

  await t.rejects(machine.open('/absent'), { code: 'ENOENT', message: /library.test.js:\d+: open \/absent/ });
  await t.rejects(machine.load('greeter-test', { error: 12 }), { code: 'ENOMEM' });
  await t.rejects(machine.run('echo no >&2; exit 7'), { exit: 7, stderr: 'no\n' });
  await t.rejects(machine.load('greeter-test', { whon: 1 }), /did you mean "whom"/);
  await t.rejects(file.lseek(2 ** 60), /give it as a bigint/);
  await t.rejects(file.read(-1), /"count" must be from 0/);
  t.strictSame(await machine.finish(), []);
  await t.rejects(machine.run('true'), /has finished/);
});

t.test('findings are read with their call and line, and one that nobody read is an error', async (t) => {
  await using machine = await rig.start();
  await t.rejects(machine.run('test -e /tmp/bytes'), { exit: 1 }, 'the kernel is fresh');
  await machine.load('greeter-test');
  t.strictSame(await machine.findings(), []);
  await machine.run(warn);
  t.match(await machine.findings(), [{ kind: 'warning', step: 3, file: 'greeter.c', source: /WARN\(1/ }]);

  const careless = async () => {
    await using other = await rig.start();
    await other.load('greeter-test');
    await other.run(warn);
  };
  await t.rejects(careless(), /set_warn.*greeter.c:\d+ \(step 2\)/);
});

t.test('what only the teardown shows fails too', async (t) => {
  const machine = await rig.start();
  await machine.load('greeter-test', { pin: true });
  await t.rejects(machine.finish(), /cannot be unloaded/);
});

t.test('a call that kills or outlasts its machine rejects, and so do later ones', async (t) => {
  await using machine = await rig.start();
  await t.rejects(machine.run('echo c > /proc/sysrq-trigger'), /panic/i);
  await t.rejects(machine.run('true'), /panic/i);
  t.match(await machine.findings(), [{ kind: 'panic' }]);

  await using hasty = await build({ config, timeout: '1s' });
  await using stuck = await hasty.start();
  await t.rejects(stuck.run('sleep 1000'), /run sleep 1000\ntimed out after 1.0 s/);
  const forgotten = await hasty.start();
  await t.rejects(hasty.close(), /1 machine never finished/);
  await t.rejects(forgotten.run('true'), /the rig was closed/);
});

t.test('wrong options are refused before anything is built', async (t) => {
  await t.rejects(build({ config, modlues: [greeter] }), /unknown option "modlues"/);
  await t.rejects(build({ config, grep: 'only runSuites has this' }), /unknown option "grep"/);
  await t.rejects(build({ config, modules: ['/absent'] }), /"modules" names \/absent, which does not exist/);
  await t.rejects(build({ config, accel: 'hvf' }), /Allowed choices are auto, kvm, tcg/);
});

t.test('a suite becomes subtests, which pass, fail and skip as its tests do', async (t) => {
  const folder = folderWith(t, {
    'suite.yaml': `tests:
      - { name: "passes # TODO", steps: [run: "true"] }
      - { name: "fails # SKIP", steps: [run: "false"] }
      - { name: skipped, requires: { kernel: <4 }, steps: [run: "true"] }`,
  });
  const options = { config, out: join(folder, 'out') };
  const inner = new Test({ name: 'inner' });
  const stream = inner.concat();
  await runSuites(inner, join(folder, 'suite.yaml'), options);
  await t.rejects(runSuites(inner, folder, { ...options, grep: 'absent' }), /no test's name contains/);
  inner.end();
  t.match((await stream).match(/^(not )?ok .*/gm), [
    /^ok 1 - suite › passes \\# TODO/,
    /^not ok 2 - suite › fails \\# SKIP/,
    /^ok 3 - suite › skipped # SKIP needs a kernel/,
  ]);
  t.equal(inner.passing(), false);
  t.ok(existsSync(join(folder, 'out/suite/fails-skip.log')));
});
