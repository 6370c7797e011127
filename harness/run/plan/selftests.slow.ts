// The wishes of the network's selftests compile much of the full kernel again, so all tests share one kernel.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { runSuite } from '../../testing/cli.js';
import { example } from '../../testing/manual.js';

const suite = example('docs/kernel-tests.md', 'yaml', 'fib_rule_tests.sh');

t.test('selftests run from a suite that names only them and their packages', async (t) => {
  const run = await runSuite(t, suite);
  const log = (name) => readFileSync(join(run.out, run.named(name).log), 'utf8');
  for (const name of ['exec', 'sysctl', 'net']) {
    const { status, message, detectors } = run.named(name);
    t.equal(status, 'pass', name, { message });
    t.match(detectors.join(), /KASAN.*lockdep/i, 'the detectors are still on');
  }
  t.equal(run.named('exec').cases.filter(({ status }) => status === 'pass').length, 1 + 27);
  t.match(log('sysctl'), 'Running test: sysctl_test_0012');
  t.match(log('net'), /Tests passed: +\d{3}\n.*Tests failed: +0\n/);
  t.match(run.stderr, /the code needs the full debug kernel, with CONFIG_.* and \d+ more added\n/);
});
