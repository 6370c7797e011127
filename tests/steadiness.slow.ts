import { availableParallelism } from 'node:os';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { runPaths, runSuite } from '../harness/testing/cli.js';

const failures = ({ results }) =>
  results.tests
    .filter(({ status }) => status !== 'pass' && status !== 'skip')
    .map(({ name, message }) => `${name}: ${message}`);

t.test('200 tests of correct modules on the debug kernel, with every CPU busy', async (t) => {
  for (let cpu = 0; cpu < availableParallelism(); cpu++) {
    // The busy loop gets its own session, like each QEMU, so that autogroup scheduling gives both the same share.
    const hog = execa('sh', ['-c', 'while kill -0 $PPID; do :; done'], { detached: true, reject: false });
    t.teardown(() => hog.kill());
  }
  const run = await runSuite(
    t,
    `profile: debug
modules: [{ path: ${packageFile('kmod/fibdrv')}, load: false }, { path: ${packageFile('kmod/kxo')}, load: false }]
tests:
  - name: fibdrv, round $n
    for: { n: { from: 1, to: 150 } }
    steps:
      - load: fibdrv
      - open: { path: /dev/fibonacci, as: fib }
      - { read: { fd: fib, count: 1, offset: 92 }, expect: { ret: 7540113804746346429 } }
  - name: kxo, round $n
    for: { n: { from: 1, to: 50 } }
    steps:
      - load: { module: kxo, params: { tick_us: 50000, iterations: 20, depth: 2 } }
      - open: { path: /dev/kxo, flags: rdonly, as: kxo }
      - { read: { fd: kxo, count: 66 }, expect: { ret: 66 } }
`,
  );
  t.equal(run.exitCode, 0, 'exit 0', { stderr: run.stderr });
  t.strictSame(failures(run), []);
  t.equal(
    run.results.tests.filter(({ detectors }) => detectors.includes('kasan') && detectors.includes('lockdep')).length,
    200,
  );
});

t.test('the tests of shared and separate descriptors pass 100 times of 100', async (t) => {
  for (let round = 1; round <= 100; round++) {
    const run = await runPaths(t, [packageFile('suites/mutex')], ['--grep', 'descriptor']);
    t.strictSame([run.exitCode, ...failures(run)], [0], `round ${round}`);
  }
});

t.test('every hang gets its diagnosis 50 times of 50, beside other tests', async (t) => {
  for (let round = 1; round <= 50; round++) {
    const runs = await Promise.all(
      ['suites/faults/hangs.yaml', 'suites/mutex'].map((path) =>
        runPaths(t, [packageFile(path)], ['--profile', 'preempt']),
      ),
    );
    for (const run of runs) t.strictSame([run.exitCode, ...failures(run)], [0], `round ${round}`);
  }
});
