import t from 'tap';
import { packageFile } from './package-files.js';
import { assertPassed, runPaths } from './testing/cli.js';

t.test('every suite passes on the default kernel', async (t) => {
  const run = await runPaths(t, [packageFile('suites')]);
  assertPassed(t, run);
  t.notMatch(run.stderr, /warning:/, 'and what it built has no warning');
});

t.test('every planted fault is found on the debug kernel', async (t) => {
  assertPassed(t, await runPaths(t, [packageFile('suites/faults')], ['--profile', 'debug']));
});
