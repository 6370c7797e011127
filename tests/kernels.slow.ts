import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { assertPassed, runPaths } from '../harness/testing/cli.js';

// These tests run the shipped suites on the kernels and profiles that `npm test` does not build. On 6.1 only kmemleak
// can find leaks, and it takes a minute for each test, so the leak check is on only for the suites about leaks.
const faults = ['crash', 'hangs', 'life', 'locking', 'memory'].map((name) => `suites/faults/${name}.yaml`);
const subjects = [
  'suites/fibdrv/classic.yaml',
  'suites/kxo/control.yaml',
  'suites/mutex/mistakes.yaml',
  'suites/mysyscall/figures.yaml',
];
const rows = [
  ['debian', 'debug', ['suites']],
  ['debian', 'kcsan', ['suites/mutex', 'suites/faults/locking.yaml']],
  [
    'debian:6.12',
    'preempt',
    ['faults', 'fibdrv', 'kxo', 'mutex', 'mysyscall', 'sched'].map((name) => `suites/${name}`),
  ],
  ['debian:6.12', 'debug', ['suites/faults']],
  ['debian:6.1', 'debug', [...faults, ...subjects], ['--leaks', 'off']],
  ['debian:6.1', 'debug', ['suites/faults/leaks.yaml', 'suites/faults/kmemleak.yaml']],
];

for (const [kernel, profile, paths, flags = []] of rows) {
  t.test(`${paths.join(' ')} on ${profile} from ${kernel}`, async (t) => {
    const run = await runPaths(
      t,
      paths.map((path) => packageFile(path)),
      ['--kernel', kernel, '--profile', profile, ...flags],
    );
    assertPassed(t, run);
    t.notMatch(run.stderr, /warning:/, 'what it built has no warning');
  });
}
