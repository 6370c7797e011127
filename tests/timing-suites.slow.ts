import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { assertPassed, runPaths, runSuite } from '../harness/testing/cli.js';

// suites.test.ts runs the timing suites once on the instruction clock.

const counting = ['--clock', 'instructions'];

t.test('the timing suites can be rehearsed', async (t) => {
  assertPassed(t, await runPaths(t, [packageFile('suites/timing')], ['--target', 'qemu']));
});

t.test('instruction medians agree within 0.1% over 10 runs', async (t) => {
  const runs = [];
  while (runs.length < 10) {
    const run = await runPaths(
      t,
      [packageFile('suites/timing/switches.yaml')],
      [...counting, '--grep', 'two processes'],
    );
    t.equal(run.exitCode, 0);
    runs.push(run.named('two processes').metrics);
  }
  t.equal(runs[0].length, 3);
  for (const [at, { metric }] of runs[0].entries()) {
    const medians = runs.map((metrics) => metrics[at].median);
    t.ok(Math.max(...medians) <= 1.001 * Math.min(...medians), `${metric}: ${medians.join(' ')}`);
  }
});

t.test('the timing profile boots in QEMU too, and without CONFIG_BUG a BUG() is still found', async (t) => {
  const suite = `profile: timing
modules: [{ path: ${packageFile('kmod/faults')}, load: false }]
tests:
  - name: $node
    for: { node: [bug, warning] }
    steps: [load: fault_crash, run: echo >/dev/fault-$node]`;
  const { named } = await runSuite(t, suite);
  t.match(named('bug'), { status: 'fail', findings: [{ kind: 'oops', source: /BUG_ON/ }] });
  t.match(named('warning'), { status: 'pass', kernel: { profile: 'timing' }, target: { name: 'qemu' } });
  t.notOk(named('warning').detectors.includes('warning'), 'the result does not claim that a WARN would be seen');
});
