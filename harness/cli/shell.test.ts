import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import t from 'tap';
import { packageFile } from '../base/package-files.js';
import { folderWith, greeter, kernrig } from '../testing/cli.js';
import { onTerminal } from '../testing/terminal.js';

const warn = 'echo now > /sys/module/greeter_test/parameters/warn';
const files = {
  'in.txt': 'from the host',
  'suite.yaml': `
modules: [{ path: ${greeter}, params: { whom: shell } }]
files: { /data/in.txt: in.txt }
tests:
  - name: wrong answer
    steps: [run: touch one, open: { path: /data/in.txt }, run: "false", run: touch four]
  - name: wrong kernel
    steps: [run: "${warn}", run: touch two]
  - name: no answer
    steps: [{ run: sleep 1234, timeout: 3s }]
  - name: race
    steps: [interleave: { a: [run: "true"], b: [run: "true"] }]
`,
};
const shell = (args, options = {}) =>
  kernrig(['shell', '--config', packageFile('kernrig.yaml'), ...args], { cwd: folderWith(t, files), ...options });

t.test('one command keeps its words, its streams and its status', async (t) => {
  const script = 'echo "$1" $(cat /data/in.txt /sys/module/*/parameters/whom); echo oh >&2; exit 42';
  const ended = await shell(['suite.yaml', '--', 'sh', '-c', script, '--', "it's  $HOME;"]);
  t.match(ended, { exitCode: 42, stderr: /^oh$/m });
  t.equal(ended.stdout, "it's  $HOME; from the hostshell");
  t.same(readdirSync(ended.cwd).sort(), ['in.txt', 'suite.yaml'], 'it leaves no results behind');
  t.match(await shell(['--', 'kill -SEGV $$']), { exitCode: 139 });
});

t.test('bytes go in and out unchanged, past the limit on the output of a step', async (t) => {
  const input = randomBytes(2 ** 20);
  const options = { stdin: 'pipe', input, encoding: 'buffer', stripFinalNewline: false };
  const { stdout, exitCode } = await shell(['--', 'cat > f; cat f f f f f f f f f; sleep 1000 &'], options);
  t.equal(exitCode, 0);
  t.ok(Buffer.concat(Array(9).fill(input)).equals(stdout));
});

t.test('a command that exits 0 does not hide what it did to the kernel', async (t) => {
  t.match(await shell([greeter, '--', warn]), { exitCode: 1, stderr: /WARNING in set_warn at greeter.c:18/ });
  t.match(await shell(['--', 'echo c > /proc/sysrq-trigger']), { exitCode: 1, stderr: /panic/i });
});

t.test('a test stops at its failing step, with all that it had open or running', async (t) => {
  const look = (name, line) => shell(['suite.yaml', '--grep', name, '--', line]);
  const answer = await look('wrong answer', 'ls; ls -l /proc/*/fd/ 2>&1 | grep -c in.txt');
  t.match(answer, { exitCode: 1, stdout: /^one\n1$/, stderr: /stopped after step 3, suite.yaml:6: run false/ });
  const finding = await look('wrong kernel', 'ls; echo listed');
  t.match(finding, { exitCode: 1, stdout: /^listed$/, stderr: /stopped after step 1.*\nWARNING in set_warn/ });
  const timeout = await look('no answer', 'ps');
  t.match(timeout, { exitCode: 1, stdout: /sleep 1234/, stderr: /stopped in step 1[\s\S]*timed out after 3.0 s/ });
});

t.test('what cannot be meant is refused', async (t) => {
  t.match(await shell(['uname', 'x']), { exitCode: 2, stderr: /put a command after "--"/ });
  t.match(await shell(['suite.yaml', '--grep', 'wrong']), { exitCode: 2, stderr: /names of 2:\n.*wrong answer/ });
  t.match(await shell(['suite.yaml', '--grep', 'race']), { exitCode: 2, stderr: /choose one with --order/ });
});

t.test('a terminal has its size, job control and Ctrl-C', async (t) => {
  const { expect, type, resize, ended } = await onTerminal(t, ['shell', 'suite.yaml'], files);
  await expect(/kernrig:\/tmp# /);
  type('stty size\r');
  t.equal((await expect(/^\d+ \d+$/m))[0], '31 101');
  type(`sh -c 'echo wait$((1+1)); until [ "$(stty size)" = "40 120" ]; do sleep 0.1; done; echo grown; exec cat'\r`);
  await expect(/wait2/);
  await resize(40, 120);
  await expect(/^grown$/m);
  type('\x03');
  await expect(/kernrig:\/tmp# /);
  type('echo "status $?"; exit 7\r');
  t.equal((await expect(/status (\d+)/))[1], '130');
  t.equal(await ended(), 7);
});

t.test('a warning shows at once, and Ctrl-] leaves a guest that ignores every key', async (t) => {
  const { expect, type, ended } = await onTerminal(t, ['shell', greeter, '--', `trap '' INT; ${warn}; sleep 1000`]);
  await expect(/greeter was told to warn: now/);
  type('\x1d');
  await expect(/WARNING in set_warn at greeter.c:18/);
  t.equal(await ended(), 1);
});
