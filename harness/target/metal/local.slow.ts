import { existsSync, readFileSync } from 'node:fs';
import { release } from 'node:os';
import t from 'tap';
import { assertPassed } from '../../testing/cli.js';
import { startRun } from '../../testing/stand-in/runs.js';

// This test runs on the host itself, and needs root. It must not tune the host or load a module.
t.test('a local runner runs a timing suite in a root of its own, and is not tuned', async (t) => {
  const aslr = readFileSync('/proc/sys/kernel/randomize_va_space', 'utf8').trim();
  const suite = `kind: timing
files: { /kernrig-test-file: suite.yaml }
tests:
  - name: t
    steps:
      - run: test -f /kernrig-test-file && cat /proc/sys/kernel/randomize_va_space
        expect: { stdout: ${aslr} }`;
  const run = await startRun(t, { host: 'local' }, { suite }).ended;
  assertPassed(t, run);
  const { kernel, target } = run.named('t');
  t.match(kernel, { release: release(), source: 'runner lab' });
  t.match(
    target.quiet.find(({ name }) => name === 'aslr'),
    aslr === '0' ? { held: true } : { held: false, detail: /only with "allow: \[tuning\]"/ },
  );
  t.notOk(existsSync('/kernrig-test-file'));
});
