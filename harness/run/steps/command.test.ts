import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { assertFailures, assertPassed, runSuite } from '../../testing/cli.js';

const files = {
  'boom.c': '#include <stdlib.h>\nint main(int n, char **v) { if (n > 1) abort(); *(volatile int *)0 = 1; }',
};

t.test('no command fails unseen', async (t) => {
  const run = await runSuite(
    t,
    String.raw`profile: preempt
programs: [./boom.c]
tests:
  - { name: early line, steps: [run: "false\necho done"] }
  - { name: early in a measure, steps: [measure: { run: false; echo 1, parse: '(?<value>\d)' }] }
  - { name: pipeline, steps: [run: "true", run: boom | cat] }
  - { name: substitution, steps: [run: echo $(boom abort)] }
  - { name: background, steps: [run: "mkfifo p; boom >p &", run: cat p] }
  - { name: in a ktap, steps: [ktap: boom | printf '1..1\nok 1\n'] }
  - { name: another than expected, steps: [{ run: boom abort | cat; boom, expect: { signal: SEGV } }] }
  - { name: typo, steps: [run: echo 1 >/dev/nul] }
  - { name: typo in a folder, steps: [run: mkdir /dev/sub; echo 1 >/dev/sub/node] }
  - { name: typo in an open, steps: [open: { path: /dev/nul, flags: creat }] }
`,
    { files },
  );
  assertFailures(t, run, {
    'early line': /exited with status 1$/,
    'early in a measure': /exited with status 1$/,
    pipeline: /^boom crashed with SIGSEGV \(step 2\)$/,
    substitution: /^boom crashed with SIGABRT/,
    background: /^boom crashed with SIGSEGV/,
    'in a ktap': /^boom crashed with SIGSEGV/,
    'another than expected': /^boom crashed with SIGABRT \(step 1\)$/,
    typo: /^step 1.*\n\/dev\/nul is a plain file/,
    'typo in a folder': /\/dev\/sub\/node is a plain file/,
    'typo in an open': /^teardown: \/dev\/nul is a plain file/,
  });
});

t.test('what a spec handles or names is no failure', async (t) => {
  const suite = `profile: preempt
programs: [./boom.c]
files: { /dev/given: ./boom.c }
tests:
  - name: handled
    steps:
      - run: false || true; seq 1000000 | head -n 1; seq 1000000 | grep -q 2
      - run: echo >/dev/shm/file; mkdir /dev/fs; mount -t tmpfs none /dev/fs; echo >/dev/fs/file
      - run: set +e; false; true
      - { run: boom, expect: { signal: SEGV } }
      - { run: boom abort; echo never, expect: { exit: 134, stdout: "" } }
  - name: allowed
    findings: { allow: [{ kind: program-crash, matches: boom }] }
    steps: [run: boom | cat]
`;
  assertPassed(t, await runSuite(t, suite, { files }));
});

t.test('a step that does not pass keeps its whole output', async (t) => {
  const run = await runSuite(
    t,
    `profile: preempt
programs: [./boom.c]
tests:
  - { name: fails, steps: [run: seq 9000; seq 9000 >&2; false] }
  - { name: crashes, steps: [run: seq 9000; seq 9000 >&2; boom | cat] }
  - { name: measures, steps: [measure: { run: seq 9000; seq 9000 >&2; false }] }
  - { name: ktap, steps: [ktap: seq 9000; seq 9000 >&2] }
  - { name: panics, steps: [run: seq 9000; seq 9000 >&2; sleep 1; echo c >/proc/sysrq-trigger] }
  - name: waits
    steps:
      - parallel:
          a: [run: seq 9000; seq 9000 >&2; touch printed; sleep 600]
          b: [run: "until test -e printed; do sleep 0.1; done", { run: sleep 600, timeout: 1s }]
  - { name: passes, steps: [run: seq 9000] }
`,
    { files },
  );
  const logOf = (name) => readFileSync(join(run.out, run.named(name).log), 'utf8');
  const whole = Array.from({ length: 9000 }, (_, index) => `#   ${index + 1}\n`).join('');
  for (const name of ['fails', 'crashes', 'measures', 'ktap', 'panics', 'waits'])
    t.ok(logOf(name).includes(`#   stdout:\n${whole}#   stderr:\n${whole}`), name);
  t.match(logOf('passes'), '[cut: 43893 bytes in all]');
});

t.test('the teardown ends every user process, and signals no kernel thread', async (t) => {
  const suite = `profile: preempt
modules: [${packageFile('harness/testing/server')}]
tests: [{ name: t, steps: [run: "setsid sh -c 'sleep 600 & sleep 600' &"] }]
`;
  assertPassed(t, await runSuite(t, suite));
});
