import t from 'tap';
import { packageFile } from './package-files.js';
import { assertPassed, runPaths } from './testing/cli.js';

// What `npm test` leaves out: each row but the first builds a kernel.
const rows = [
  ['debian', 'debug', ['suites']],
  ['debian', 'kcsan', ['suites/mutex', 'suites/faults']],
  ['debian:6.12', 'preempt', ['suites']],
  ['debian:6.12', 'debug', ['suites/faults']],
  [
    'debian:6.1',
    'debug',
    ['suites/faults', 'suites/fibdrv/classic.yaml', 'suites/kxo/games.yaml', 'suites/mutex', 'suites/mysyscall'],
  ],
];

for (const [kernel, profile, paths] of rows) {
  t.test(`${paths.join(' ')} on ${profile} from ${kernel}`, async (t) => {
    const run = await runPaths(
      t,
      paths.map((path) => packageFile(path)),
      ['--kernel', kernel, '--profile', profile],
    );
    assertPassed(t, run);
    t.notMatch(run.stderr, /warning:/, 'what it built has no warning');
  });
}
