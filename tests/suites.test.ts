import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runSuites } from 'kernrig';
import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { folderWith } from '../harness/testing/cli.js';

const kcsanTests = ['race is found as kcsan', 'the twin of the race is silent'];

/** The tests that need a detector which the preempt kernel lacks, by suite. */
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

/** The tests that `npm test` never runs, with the reason. */
const neverRun = {
  'faults-locking › race is found as kcsan': 'needs the kcsan kernel, which kernels.slow.ts builds',
  'faults-locking › the twin of the race is silent': 'needs the kcsan kernel, which kernels.slow.ts builds',
  'mutex, the cursor › without its lock, KCSAN reports the race':
    'needs the kcsan kernel, which kernels.slow.ts builds',
};

/** The results of every run in this file. */
const results = [];

/** Runs shipped suites as subtests. Exactly the `skipped` tests may be skipped, and no build may print a warning. */
async function runShipped(t, path, options, skipped = {}) {
  const out = folderWith(t);
  const progress = t.capture(process.stderr, 'write', process.stderr.write);
  await runSuites(t, packageFile(path), { config: packageFile('kernrig.yaml'), out, ...options });
  const { tests } = JSON.parse(readFileSync(join(out, 'results.json'), 'utf8'));
  results.push(...tests);
  const skips = {};
  // Timing suites are skipped unless a clock or a runner is chosen. The last test checks that they ran too.
  for (const { suite, name, status, file } of tests)
    if (status === 'skip' && !file.includes('suites/timing/')) skips[suite] = [...(skips[suite] ?? []), name];
  t.strictSame(skips, skipped, 'only the tests that this kernel cannot run are skipped');
  t.notMatch(progress.args().join(''), /warning:/, 'what it built has no warning');
}

t.test('every suite passes on the default kernel', (t) => runShipped(t, 'suites', {}, skippedOnPreempt));

t.test('every planted fault is found on the debug kernel', (t) =>
  runShipped(t, 'suites/faults', { profile: 'debug' }, { 'faults-locking': kcsanTests }),
);

t.test("lockdep reports the mutex suite's mistakes", (t) =>
  runShipped(t, 'suites/mutex/mistakes.yaml', { profile: 'debug', grep: 'lockdep reports' }),
);

t.test('fibdrv survives failed allocations', (t) =>
  runShipped(t, 'suites/fibdrv/limits.yaml', { profile: 'debug', grep: 'every failed allocation' }),
);

t.test('the timing suites pass on the instruction clock', (t) =>
  runShipped(t, 'suites/timing', { clock: 'instructions' }),
);

// The first run covers the whole of suites/, so every shipped test has a result, even if that is a skip.
t.test('every shipped test ran, or is listed with the reason why it cannot', async (t) => {
  const fullName = ({ suite, name }) => `${suite} › ${name}`;
  const ran = new Set(results.filter(({ status }) => status !== 'skip').map(fullName));
  const others = new Set(results.map(fullName).filter((name) => !ran.has(name)));
  t.strictSame([...others].sort(), Object.keys(neverRun).sort());
});
