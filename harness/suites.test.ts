import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runSuites } from 'kernrig';
import t from 'tap';
import { packageFile } from './package-files.js';
import { folderWith } from './testing/cli.js';

/** Runs suites as subtests. None may be skipped but for what it says it needs, and nothing built may have a warning. */
async function runOurs(t, paths, options = {}) {
  const out = folderWith(t);
  const progress = t.capture(process.stderr, 'write', process.stderr.write);
  await runSuites(t, paths, { config: packageFile('kernrig.yaml'), out, ...options });
  const { tests } = JSON.parse(readFileSync(join(out, 'results.json'), 'utf8'));
  const unexplained = tests.filter(
    ({ status, message }) => status === 'skip' && !/^(needs|a timing suite)/.test(message),
  );
  t.strictSame(unexplained, [], 'each skip has its reason');
  t.notMatch(progress.args().join(''), /warning:/, 'what it built has no warning');
}

t.test('every suite passes on the default kernel', (t) => runOurs(t, packageFile('suites')));

// kmemleak takes minutes, and is left to the slow tests.
t.test('every planted fault is found on the debug kernel', (t) => {
  const quick = readdirSync(packageFile('suites/faults')).filter((name) => name !== 'kmemleak.yaml');
  return runOurs(
    t,
    quick.map((name) => packageFile('suites/faults', name)),
    { profile: 'debug' },
  );
});
