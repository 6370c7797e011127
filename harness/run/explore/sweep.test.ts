import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { runSuite } from '../../testing/cli.js';

const suite = `profile: debug
modules: [${packageFile('harness/testing/notebook')}]
tests:
  - name: a command, and a file that stays
    faults: direct
    steps:
      - run: mknod /tmp/book c $(awk '/notebook/ { print $1 }' /proc/devices) 0 && echo hi >/tmp/book
  - name: past the end
    faults: { direct: 1 }
    steps: [open: { path: /dev/null }]`;

t.test('a sweep reaches into commands, also of a test that cannot be repeated on one kernel', async (t) => {
  const run = await runSuite(t, suite);
  t.match(run.named('a command, and a file that stays'), {
    status: 'fail',
    message: /^memory leak in notebook_open at notebook\.c:21 \(teardown, with faults: \{ direct: 2 \}\)$/,
    notes: [/^a second run on the same kernel goes differently/, '2 allocations were failed in turn'],
  });
  t.match(run.named('past the end'), { status: 'fail', message: /names an allocation that the steps do not reach/ });
});

t.test('a sweep forgives a wrong answer or a wait, and no more', async (t) => {
  const poke = 'echo >/sys/module/fickle/parameters/poke';
  const run = await runSuite(
    t,
    `profile: debug
modules: [{ path: ${packageFile('harness/testing/fickle')}, load: false }]
tests:
  - name: pinned, while a step waits
    faults: direct
    steps: [load: { module: fickle, params: { pin: 1 } }, { run: ${poke} || sleep 600, timeout: 10s }]
  - name: a second load
    faults: direct
    steps: [load: { module: fickle, params: { crash_when_back: 1 } }]
  - name: a warning at the second load
    faults: direct
    steps: [load: { module: fickle, params: { warn_when_back: 1 } }]
  - name: another warning from an allowed line
    faults: direct
    steps: [load: { module: fickle, params: { loud: 1 } }, run: ${poke}]
    findings: { allow: [matches: got memory] }
  - name: tidies up
    faults: direct
    steps: [load: fickle, run: mkdir m, run: ${poke}, run: rmdir m]`,
  );
  t.match(run.named('pinned, while a step waits'), { status: 'fail', message: /fickle cannot be unloaded/ });
  t.match(run.named('a second load'), { status: 'fail', findings: [{ kind: 'bug', source: /crash_when_back/ }] });
  t.match(run.named('a warning at the second load'), { status: 'fail', findings: [{ source: /warn_when_back/ }] });
  t.match(run.named('another warning from an allowed line'), {
    status: 'fail',
    findings: [{ excused: 'allowed' }, { report: /got nothing/, fault: { nth: 1 } }],
  });
  t.match(run.named('tidies up'), { status: 'pass', notes: ['1 allocation was failed in turn'] });
});
