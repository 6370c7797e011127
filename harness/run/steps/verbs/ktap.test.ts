import t from 'tap';
import { packageFile } from '../../../base/package-files.js';
import { assertFailures, folderWith, kernrig, runSuite } from '../../../testing/cli.js';

const shown = ({ cases }) => cases.map(({ status, path }) => `${status} ${path.join('/')}`);

t.test("a command's output", async (t) => {
  const run = await runSuite(
    t,
    String.raw`tests:
  - name: passes
    steps:
      - ktap: |
          printf '1..2\nok 1 a\nok 2 b # SKIP no b\n'
        expect: { passed: 1, skipped: 1 }
      - ktap: { run: printf '1..1\nok 1 a\n' }
  - { name: short, steps: [ktap: printf '1..2\nok 1 a\n'] }
  - { name: silent, steps: [ktap: "true"] }
  - { name: status, steps: [ktap: printf '1..1\nok 1 a\n'; exit 3] }
  - { name: count, steps: [{ ktap: printf '1..1\nok 1 a\n', expect: { passed: { min: 2 } } }] }
  - { name: forged, steps: [ktap: { from: log, run: printf '1..1\nok 1 a\n' > /dev/kmsg }] }
  - { name: set-up, steps: [ktap: no-such-program; printf '1..1\nok 1 a\n'] }
  - { name: short with a skip, steps: [ktap: "printf '1..5\\nok 1 # SKIP x\\n'"] }
  - name: goes on after a skip
    steps:
      - ktap: |
          sh -c "printf '1..1\nok 1 # SKIP\n'; exit 4"
          printf '1..1\nok 1 b\n'
        expect: { passed: 1, skipped: 1 }
  - { name: skips after its plan, steps: [ktap: "printf '1..5\\nok 1 # SKIP needs root\\n'; exit 4"] }
  - { name: empty suite, steps: [ktap: printf '1..1\n  1..0\nok 1 empty\n'] }
  - name: skips
    steps:
      - ktap: "echo '1..0 # SKIP needs a disk'; exit 4"
`,
  );
  t.equal(run.exitCode, 1, run.stderr);
  t.equal(run.named('passes').status, 'pass');
  t.same(shown(run.named('passes')), ['pass a', 'skip b', 'pass a (2)']);
  assertFailures(t, run, {
    short: /the plan is 1..2, and 1 result came/,
    silent: /no case ran/,
    status: /exited with status 3/,
    count: /passed is 1/,
    forged: /no case ran/,
    'set-up': /exited with status 127/,
    'short with a skip': /the plan is 1..5/,
  });
  t.equal(run.named('goes on after a skip').status, 'pass');
  t.match(run.named('skips after its plan'), { status: 'skip', message: 'needs root' });
  t.match(run.named('empty suite'), { status: 'skip', message: 'no case ran' });
  t.match(run.named('skips'), { status: 'skip', message: 'every case was skipped: needs a disk' });
});

t.test('a KUnit module', async (t) => {
  const run = await runSuite(
    t,
    `profile: debug
modules: [{ path: ${packageFile('harness/testing/sums')}, load: false }]
tests:
  - name: passes, and is read once
    steps:
      - load: sums
      - { ktap: { from: log }, expect: { passed: 3, skipped: 1 } }
      - ktap: { from: log }
  - { name: fails, steps: [load: { module: sums, params: { wrong: 16 } }, ktap: { from: log }] }
  - { name: unread, steps: [load: { module: sums, params: { wrong: 16 } }] }
  - { name: unread and sound, steps: [load: sums] }
  - name: passed over
    steps:
      - load: { module: sums, params: { wrong: 16 } }
      - unload: sums
      - ktap: { from: log, run: insmod /lib/modules/sums.ko }
  - { name: crashes, steps: [ktap: { from: log, run: insmod /lib/modules/sums.ko crash=1 }] }
`,
  );
  assertFailures(t, run, {
    'passes, and is read once': /^step 3.*\nno case ran/,
    fails: /not ok: sums › by_width › 16 bits\n.*EXPECTATION FAILED/,
    unread: /^step 1: a test in the kernel log failed\nnot ok: sums › by_width › 16 bits\n.*EXPECTATION FAILED/,
    'passed over': /^step 1: a test in the kernel log failed/,
  });
  t.equal(run.named('fails').failures.length, 1, 'a case that a step has read fails once');
  t.same(shown(run.named('unread')), shown(run.named('fails')));
  t.equal(run.named('unread and sound').status, 'pass');
  t.same(shown(run.named('fails')), [
    'fail sums',
    'fail sums/by_width',
    'pass sums/by_width/8 bits',
    'fail sums/by_width/16 bits',
    'skip sums/divides',
    'pass sums/adds',
  ]);
  t.match(run.named('crashes'), { status: 'fail', findings: [{ kind: 'panic' }] });
  t.equal(shown(run.named('crashes'))[0], 'fail sums', 'a suite that a crash cuts short fails');
});

t.test('mistakes in the step', async (t) => {
  const steps = [
    '{}',
    '{ from: stdout }',
    '{ kselftest: ../../x }',
    '{ kselftest: size, run: x }',
    '{ kselftest: [] }',
  ];
  const cwd = folderWith(t, {
    's.yaml': `tests:\n- name: a\n  steps:\n${steps.map((it) => `  - ktap: ${it}\n`).join('')}`,
  });
  const { exitCode, stderr } = await kernrig(['lint', 's.yaml'], { cwd });
  t.equal(exitCode, 2);
  t.match(stderr.split('\n'), [
    /:4:.*needs "run"/,
    /:5:.*needs "run"/,
    /:6:.*must be a folder/,
    /:7:.*beside/,
    /:8:.*is empty/,
  ]);
});
