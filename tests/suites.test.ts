import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runSuites } from 'kernrig';
import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { folderWith } from '../harness/testing/cli.js';

const kcsanTests = ['race is found as kcsan', 'the twin of the race is silent'];

/** The tests that need a detector, by suite. */
const skippedOnPreempt = {
  'faults-cleanup': [
    'unchecked is found as oops when an allocation fails',
    'unwind is found as leak when an allocation fails',
    'the twin of the error paths is silent',
  ],
  'faults-hardening': [
    'usercopy is found as bug',
    'fortify is found as bug',
    'field is found as warning',
    'page is found as bug',
  ],
  'faults-kmemleak': [
    'kmemleak also finds what a helper allocated, in init code too',
    'the twins and deferred frees are silent',
  ],
  'faults-leaks': [
    'leak is found as leak',
    'a leak on the error path of init is found',
    'the twins and deferred frees are silent',
    'a kfree_rcu that is pending at unload is silent',
  ],
  'faults-locking': [
    'inversion is found as lockdep',
    'held is found as lockdep',
    'rcu is found as lockdep',
    'sleep is found as atomic-sleep',
    ...kcsanTests,
  ],
  'faults-memory': [
    'overflow is found as kasan',
    'stale is found as kasan',
    'shift is found as ubsan',
    'armed is found as debug-objects',
  ],
  'fibdrv limits': ['every failed allocation gives ENOMEM'],
  'mutex, the cursor': ['without its lock, KCSAN reports the race'],
  'mutex, mistakes': [
    'lockdep reports a mutex held from open to close',
    'lockdep reports two locks taken in both orders',
  ],
};

const skippedOnDebug = { 'faults-locking': kcsanTests };

/** Runs suites as subtests. Exactly the `skipped` tests may be skipped, and nothing built may have a warning. */
async function runOurs(t, paths, skipped, options = {}) {
  const out = folderWith(t);
  const progress = t.capture(process.stderr, 'write', process.stderr.write);
  await runSuites(t, paths, { config: packageFile('kernrig.yaml'), out, ...options });
  const { tests } = JSON.parse(readFileSync(join(out, 'results.json'), 'utf8'));
  const skips = {};
  // A timing suite needs a runner.
  for (const { suite, name, status, file } of tests)
    if (status === 'skip' && !file.includes('suites/timing/')) skips[suite] = [...(skips[suite] ?? []), name];
  t.strictSame(skips, skipped, 'it skips no more than this kernel cannot run');
  t.notMatch(progress.args().join(''), /warning:/, 'what it built has no warning');
}

t.test('every suite passes on the default kernel', (t) => runOurs(t, packageFile('suites'), skippedOnPreempt));

// kmemleak takes minutes, and is left to the slow tests.
t.test('every planted fault is found on the debug kernel', (t) => {
  const quick = readdirSync(packageFile('suites/faults')).filter((name) => name !== 'kmemleak.yaml');
  return runOurs(
    t,
    quick.map((name) => packageFile('suites/faults', name)),
    skippedOnDebug,
    { profile: 'debug' },
  );
});
