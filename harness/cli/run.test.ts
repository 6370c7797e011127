import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { Parser } from 'tap-parser';
import { packageFile } from '../base/package-files.js';
import { folderWith, greeter, kernrig, runSuite, withResults, writeFiles } from '../testing/cli.js';
import { cacheWithKernel } from '../testing/spare-cache.js';

const three = `name: three
tests:
  - { name: slow, steps: [run: sleep 1] }
  - { name: "it's (quick)", steps: [run: "false"] }
  - { name: skipped, requires: { kernel: <4 }, steps: [run: "true"] }`;
const names = ({ results }) => results.tests.map(({ name }) => name);

t.test("results stand in the specs' order, in every format", async (t) => {
  const run = await runSuite(t, three, { args: ['--reporter', 'tap', '--jobs', '3'] });
  t.equal(run.exitCode, 1);
  t.strictSame(names(run), ['slow', "it's (quick)", 'skipped']);
  t.match(run.results, {
    version: 1,
    complete: true,
    tests: [
      {
        id: /suite.yaml#slow$/,
        suite: 'three',
        status: 'pass',
        kernel: { release: /^\d/, source: /^debian|^next/, profile: 'preempt', toolchain: /^gcc \d/ },
        detectors: ['warning'],
        findings: [],
        metrics: [],
      },
    ],
  });
  t.has(Object.fromEntries(Parser.parse(`${run.stdout}\n`, { strict: true })).complete, {
    count: 3,
    fail: 1,
    skip: 1,
    plan: { end: 3 },
  });
  for (const file of ['junit.xml', 'report.html', 'three/slow.log', 'three/it-s-quick.log'])
    t.ok(existsSync(join(run.out, file)), file);

  const again = await execa(
    'sh',
    ['-c', `kernrig() { node "$0" "$@"; }; ${run.results.tests[1].again}`, packageFile('bin/kernrig.js')],
    { cwd: run.cwd, reject: false },
  );
  t.match(again, { exitCode: 1, stdout: /\n0 passed, 1 failed$/ }, 'the command under "again" repeats the one test');
  t.ok(existsSync(join(run.cwd, '.kernrig/results/latest/results.json')));
});

t.test('exit codes', async (t) => {
  const exit = async (...args) => (await runSuite(t, three, { args })).exitCode;
  t.equal(await exit('--grep', 'three › s'), 0);
  t.equal(await exit('--grep', 'three › s', '--fail-on', 'skip'), 1);
  t.equal(await exit('--grep', 'skipped'), 2, 'no test ran');
  t.equal(await exit('--grep', 'absent'), 2);
  t.equal(await exit('--shard', '4/4'), 0, 'an empty shard');
  for (const args of [['--shard', '0/2'], ['--jobs', '0'], ['--profile', 'none'], ['--nonsense']])
    t.equal(await exit(...args), 2, args.join(' '));
  t.strictSame(names(await runSuite(t, three, { args: ['--shard', '2/2'] })), ["it's (quick)"]);
});

t.test('on a host with no tools, lint works, and run and doctor say what to install', async (t) => {
  const cwd = folderWith(t, { 'suites/a.yaml': three, 'bad.yaml': 'tests: 1', 'kernrig.yaml': 'mirrors: {}' });
  const options = { cwd, env: { PATH: cwd, KERNRIG_CACHE: join(cwd, 'cache') } };
  t.match(await kernrig(['lint'], options), { exitCode: 0, stdout: 'no mistakes in 1 suite of 3 tests' });
  t.match(await kernrig(['lint', 'bad.yaml'], options), {
    exitCode: 2,
    stderr: /^bad.yaml:1:8: "tests" must be a list/,
  });
  t.match(await kernrig(['run'], options), {
    exitCode: 3,
    stderr: /lacks qemu-system-x86_64.*to fix it: .*qemu-system-x86 .*\n.*"kernrig doctor"/,
  });
  t.match(await kernrig(['doctor'], options), {
    exitCode: 3,
    stdout: /✗ flex: .*flex.*✗ OpenSSL headers: .*libssl-dev/s,
  });
  writeFiles(cwd, { 'kernrig.yaml': 'kernal: next' });
  t.match(await kernrig(['lint'], options), {
    exitCode: 2,
    stderr: 'kernrig.yaml:1:1: unknown key "kernal"; did you mean "kernel"?',
  });
});

t.test('it works for an ordinary user, with stdin closed, installed under a path with spaces', async (t) => {
  const root = folderWith(t, {
    '家 目录/suite.yaml': 'modules: [./greeter]\ntests: [{ name: t, steps: [log: "hello, kernel"] }]',
  });
  const [home, installed] = [join(root, '家 目录'), join(root, 'kern rig')];
  const { stdout: dependencies } = await execa('npm', ['ls', '--omit=dev', '--all', '--parseable'], {
    cwd: packageFile(),
  });
  const parts = [
    'bin',
    'bundle',
    'guest/agent',
    'kernel-configs',
    'kernrig.yaml',
    'package.json',
    ...dependencies
      .split('\n')
      .slice(1)
      .map((path) => relative(packageFile(), path)),
  ];
  for (const part of parts) cpSync(packageFile(part), join(installed, part), { recursive: true });
  cpSync(greeter, join(home, 'greeter'), { recursive: true });
  cpSync(process.execPath, join(root, 'node'));
  const env = { HOME: home, PATH: '/usr/bin:/bin', KERNRIG_CACHE: await cacheWithKernel(root) };
  const nobody = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (nobody.uid) await execa('chown', ['-R', '65534:65534', root]);

  const args = [
    join(root, 'node'),
    join(installed, 'bin/kernrig.js'),
    'run',
    'suite.yaml',
    '--config',
    join(installed, 'kernrig.yaml'),
    '--out',
    'out',
  ];
  const run = await withResults(
    execa('sh', ['-c', 'unset NODE_OPTIONS; exec "$@" <&-', 'sh', ...args], {
      cwd: home,
      env,
      extendEnv: false,
      reject: false,
      ...nobody,
    }),
    join(home, 'out'),
  );
  t.match(run, { exitCode: 0, results: { tests: [{ status: 'pass' }] } }, 'it passes', { stderr: run.stderr });
  t.match(readFileSync(join(home, 'out/suite/t.log'), 'utf8'), 'hello, kernel');
});
