import { readdirSync } from 'node:fs';
import t from 'tap';
import { packageFile } from './package-files.js';
import { assertPassed, runPaths } from './testing/cli.js';

t.test('every suite passes on the default kernel', async (t) => {
  const run = await runPaths(t, [packageFile('suites')]);
  assertPassed(t, run);
  t.notMatch(run.stderr, /warning:/, 'and what it built has no warning');
});

// kmemleak takes minutes, and is left to the slow tests.
t.test('every planted fault is found on the debug kernel', async (t) => {
  const quick = readdirSync(packageFile('suites/faults')).filter((name) => name !== 'kmemleak.yaml');
  assertPassed(
    t,
    await runPaths(
      t,
      quick.map((name) => packageFile('suites/faults', name)),
      ['--profile', 'debug'],
    ),
  );
});
