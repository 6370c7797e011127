import t from 'tap';
import { packageFile } from '../package-files.js';
import { assertPassed, runPaths } from '../testing/cli.js';

const counting = ['--clock', 'instructions'];

t.test('the timing suites pass on the instruction clock, the calibration among them', async (t) => {
  const run = await runPaths(t, [packageFile('suites/timing')], counting);
  assertPassed(t, run);
  t.equal(run.named('udelay(8) and udelay(15) are recovered').status, 'pass');
});

t.test('they can be rehearsed', async (t) => {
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
