import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../../base/package-files.js';
import { runSuite } from '../../../testing/cli.js';

t.test('a workqueue is a leak only if it was never destroyed', async (t) => {
  const run = await runSuite(
    t,
    `profile: debug
modules: [{ path: ${packageFile('harness/testing/fickle')}, load: false }]
tests:
  - name: $destroyed of 32
    for: { destroyed: [32, 31] }
    steps: [load: { module: fickle, params: { made: 32, destroyed: $destroyed } }]
  - name: the kernel stops before the teardown
    findings: { expect: [kind: panic] }
    steps: [load: { module: fickle, params: { made: 32, destroyed: 32 } }, unload: fickle, run: echo c >/proc/sysrq-trigger]`,
  );
  const [all, most, stopped] = run.results.tests;
  t.match(all, { status: 'pass' });
  t.match(stopped, { status: 'pass', findings: { length: 1 } });
  t.comment(readFileSync(join(run.out, all.log), 'utf8').match(/.*at module unload/)?.[0] ?? 'all were freed in time');
  t.match(most, { status: 'fail', findings: [{ kind: 'leak', source: /alloc_workqueue/ }] });
});
