import { chmodSync, readdirSync, readFileSync, truncateSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import t from 'tap';
import { findProgram } from '../../host/tools.js';
import { assertFailures, assertPassed, folderWith, isAlive, runSuite, until, writeFiles } from '../../testing/cli.js';
import { cacheWithKernel } from '../../testing/spare-cache.js';

const trivial = 'tests: [{ name: t, steps: [run: "true"] }]';

t.test("a guest's clocksource is settled before a test begins, however quick the boot", async (t) => {
  const suite = `tests:
  - name: t
    steps:
      - run: sleep 2; dmesg | grep -c 'Switched to clocksource'
        expect: { stdout: 1 }`;
  for (const args of [
    ['--accel', 'tcg'],
    ['--accel', 'tcg', '--cold'],
  ])
    assertPassed(t, await runSuite(t, suite, { args }));
});

// An oracle runs inside kernrig in the middle of a test, and so can strike at a known moment.
const striker = `import { readFileSync, writeFileSync } from 'node:fs';
export default (_, { with: { whom, signal } }) => {
  const children = readFileSync(\`/proc/self/task/\${process.pid}/children\`, 'utf8').trim().split(' ');
  const qemu = children.find((pid) => readFileSync(\`/proc/\${pid}/comm\`, 'utf8').startsWith('qemu'));
  writeFileSync('qemu.pid', qemu);
  process.kill(whom === 'qemu' ? Number(qemu) : process.pid, signal);
  return true;
};`;

function strike(t, whom, signal) {
  const suite = `tests:
  - { name: before, steps: [run: "true"] }
  - { name: struck, steps: [{ run: "true", expect: { stdout: { verify: { module: ./strike.mjs, with: { whom: ${whom}, signal: ${signal} } } } } }, run: sleep 600] }
  - { name: after, steps: [run: "true"] }`;
  return runSuite(t, suite, { files: { 'strike.mjs': striker }, args: ['--jobs', '1'] });
}

for (const signal of ['SIGKILL', 'SIGTERM']) {
  t.test(`a QEMU that gets ${signal} is an error, and the next test runs`, async (t) => {
    t.match(await strike(t, 'qemu', signal), {
      exitCode: 3,
      results: { tests: [{ status: 'pass' }, { status: 'error', message: /QEMU/ }, { status: 'pass' }] },
    });
  });
}

for (const [signal, exitCode, kept] of [
  ['SIGINT', 130, ['before']],
  ['SIGTERM', 143, ['before']],
  ['SIGKILL', undefined, ['before']],
]) {
  t.test(`${signal} in the middle of a test leaves no QEMU, and no results that look whole`, async (t) => {
    const run = await strike(t, 'kernrig', signal);
    t.equal(run.exitCode, exitCode);
    t.equal(run.results.complete, false);
    t.strictSame(
      run.results.tests.map(({ name }) => name),
      kept,
    );
    t.match(readFileSync(join(run.out, 'junit.xml'), 'utf8'), /<testsuites [^>]*errors="1"/);
    await until(() => !isAlive(readFileSync(join(run.cwd, 'qemu.pid'), 'utf8')));
  });
}

t.test('a snapshot is taken again when it is damaged, QEMU changes or it does not restore', async (t) => {
  const env = { KERNRIG_CACHE: await cacheWithKernel(folderWith(t)) };
  const run = (more = {}) => runSuite(t, trivial, { env: { ...env, ...more }, args: ['--accel', 'tcg'] });
  t.match(await run(), {
    exitCode: 0,
    stderr: /using TCG.*booting/s,
    results: { tests: [{ target: { name: 'qemu', accel: 'tcg', virtual: true } }] },
  });
  t.notMatch((await run()).stderr, /booting/);

  const artifacts = join(env.KERNRIG_CACHE, 'artifacts');
  truncateSync(
    join(
      artifacts,
      readdirSync(artifacts).find((name) => name.startsWith('snapshot')),
      'memory',
    ),
    2 ** 20,
  );
  t.match(await run(), { exitCode: 0, stderr: /damaged.*booting/s });

  const bin = folderWith(t);
  writeFiles(bin, { 'qemu-system-x86_64': `#!/bin/sh\nexec ${findProgram('qemu-system-x86_64')} "$@" $MORE\n` });
  chmodSync(join(bin, 'qemu-system-x86_64'), 0o755);
  const PATH = bin + delimiter + process.env.PATH;
  // The snapshot then holds the state of a device that the later runs lack.
  t.match(await run({ PATH, MORE: '-device isa-serial,index=1' }), { exitCode: 0, stderr: /booting/ });
  t.match(await run({ PATH }), { exitCode: 0, stderr: /taking the snapshot again: cannot restore.*booting/s });
  const later = await run({ PATH });
  t.equal(later.exitCode, 0);
  t.notMatch(later.stderr, /snapshot/, 'the next run gets the new snapshot');
});

t.test('--cold boots, with the command line and the machine that the suite asks for', async (t) => {
  const suite = `cmdline: one=1
vm: { cpus: 3 }
tests:
  - name: t
    steps:
      - { run: cat /proc/cmdline; nproc, expect: { stdout: { matches: 'one=1 two=2.*\\n3$' } } }
      - { run: dmesg, expect: { stdout: { not: { contains: deprecated } } } }`;
  const run = await runSuite(t, suite, { args: ['--cold', '--cmdline', 'two=2'] });
  assertPassed(t, run);
  t.notMatch(run.stderr, /snapshot/);
});

t.test('a kernel that does not boot fails its tests, with its last words', async (t) => {
  const run = await runSuite(t, trivial, { args: ['--cmdline', 'rdinit=/bin/false'] });
  assertFailures(t, run, { t: /^the kernel did not boot.*kill init/s });
  t.match(run, { exitCode: 1, results: { tests: [{ findings: [{ kind: 'panic', step: 'setup' }] }] } });
});
