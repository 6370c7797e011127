import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { assertPassed, greeter, runSuite } from '../../testing/cli.js';

const suite = (params, steps) => `modules: [{ path: ${greeter}, params: { ${params} } }]
tests: [{ name: t$n, for: { n: [1, 2, 3, 4] }, steps: [${steps}] }]`;
const oneAtATime = { args: ['--jobs', '1'] };

t.test('tests that share a set-up have its log, and nothing of each other', async (t) => {
  const steps = 'log: { contains: "hello, you" }, run: test ! -e /tmp/mark && touch /tmp/mark, unload: greeter_test';
  const run = await runSuite(t, suite('whom: you', steps), oneAtATime);
  assertPassed(t, run);
  const greetings = run.results.tests.map(({ log }) =>
    readFileSync(join(run.out, log), 'utf8').match(/^# load greeter_test\n(?:\[.*\n)*?(\[.*hello, you)$/m),
  );
  t.equal(new Set(greetings.map((match) => match[1])).size, 1, 'the module was loaded at one and the same time');
});

t.test("grace periods are expedited for the teardown's unload, and not for the steps", async (t) => {
  const source = `#include <linux/module.h>
bool rcu_gp_is_expedited(void);
static int start(void) { return 0; }
static void stop(void) { pr_info("expedited: %d\\n", rcu_gp_is_expedited()); }
module_init(start);
module_exit(stop);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("test");
`;
  const yaml = 'modules: [grace]\ntests: [{ name: t, steps: [unload: grace, load: grace] }]';
  const run = await runSuite(t, yaml, { files: { 'grace/grace.c': source } });
  assertPassed(t, run);
  const log = readFileSync(join(run.out, run.named('t').log), 'utf8');
  t.strictSame(log.match(/expedited: \d/g), ['expedited: 0', 'expedited: 1']);
});

t.test('a finding of the set-up fails every test, at its line', async (t) => {
  const { results } = await runSuite(t, suite('warn: now', 'open: { path: /dev/null }'), oneAtATime);
  const failed = { status: 'fail', findings: [{ kind: 'warning', step: 'setup', file: /greeter\.c$/, line: 18 }] };
  t.match(results.tests, Array(4).fill(failed));
});

t.test('a set-up that fails is not shared', async (t) => {
  const { results } = await runSuite(t, suite('error: 22', 'open: { path: /dev/null }'), oneAtATime);
  t.match(results.tests, Array(4).fill({ status: 'fail', message: /cannot load greeter_test: EINVAL/ }));
});
