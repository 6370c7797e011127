import t from 'tap';
import { packageFile } from '../base/package-files.js';
import { greeter, runSuite } from '../testing/cli.js';
import { failureLines } from './failures.js';

const warn = 'run: echo a > /sys/module/greeter_test/parameters/warn';

t.test('a result says why it failed as data, and its message is made of that', async (t) => {
  const run = await runSuite(
    t,
    `modules: [${greeter}]
tests:
  - { name: errno, steps: [run: "true", repeat: { times: 2, steps: [open: { path: /nope }] }] }
  - { name: bound, steps: [{ run: echo 7, expect: { stdout: { max: 6 } } }] }
  - { name: forged, steps: [run: "echo 'step 9, x.yaml:1: it could be killed, and was waiting in f'; false"] }
  - { name: slow, timeout: 2s, steps: [run: sleep 600] }
  - { name: reboot, steps: [run: reboot -f] }
  - { name: warning, steps: [${warn}] }
  - { name: missing, findings: { expect: [kind: oops] }, steps: [run: "true"] }
  - name: another taint beside an allowed warning
    findings: { allow: [kind: warning] }
    steps: [${warn}, run: echo 32 > /proc/sys/kernel/tainted]
  - { name: only the allowed warning, findings: { allow: [kind: warning] }, steps: [${warn}] }
  - { name: unreadable taint, steps: [run: mount --bind /dev/null /proc/sys/kernel/tainted] }
`,
  );
  const expected = {
    errno: {
      kind: 'answer',
      phase: 2,
      within: ['round 1 of 2'],
      errno: 'ENOENT',
      step: { file: 'suite.yaml', line: 3 },
    },
    bound: { kind: 'bound', phase: 1 },
    forged: { kind: 'answer', phase: 1 },
    slow: { kind: 'timeout', phase: 1 },
    reboot: { kind: 'stop', phase: 1, text: 'the guest rebooted' },
    warning: { kind: 'finding', phase: 1, finding: 0 },
    missing: { kind: 'missing-finding' },
    'another taint beside an allowed warning': { kind: 'taint', text: /a bad page/ },
    'unreadable taint': { kind: 'unchecked', phase: 'teardown' },
  };
  for (const [name, failure] of Object.entries(expected)) {
    const { status, failures, message } = run.named(name);
    t.match({ status, failures }, { status: 'fail', failures: { length: 1, 0: failure } }, name);
    t.equal(message, failureLines(failures).join('\n'));
  }
  t.match(run.named('only the allowed warning'), { status: 'pass', failures: undefined });
  t.match(run.stdout, /it lacks these detectors: kasan, .*leak, leftover/, 'the run ends with what it could not see');
});

t.test('a pass is partial once an allowed finding has switched a detector off', async (t) => {
  const run = await runSuite(
    t,
    `profile: debug
modules: [{ path: ${packageFile('kmod/faults')}, load: false }]
tests:
  - name: known
    findings: { allow: [kind: lockdep] }
    steps: [load: fault_locking, run: echo >/dev/fault-inversion]`,
  );
  t.match(run.named('known'), { status: 'pass', codedNotes: [{ code: 'detector-off', text: /^lockdep/ }] });
  t.match(run.stdout, '1 passed (1 partial');
  t.notMatch(run.stdout, 'it lacks');
});
