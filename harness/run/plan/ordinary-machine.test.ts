import { chmodSync, cpSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { defaultArchitecture } from '../../base/architecture.js';
import { listApplets, withoutApplets } from '../../build/guest/busybox.js';
import { findBusybox } from '../../host/checks.js';
import { assertFailures, folderWith, greeter, runPaths, writeFiles } from '../../testing/cli.js';

const suite = `
user: tester
workdir: .
env: { FROM: suite, KEPT: 'a $b "c"' }
modules: [{ path: ./driver, load: false, make: [CFLAGS_MODULE=-DMODULE] }]
tools: [./bin/tac]
files: { /data: ./fixtures }
setup:
  - { run: echo ready >/tmp/state, user: root }
  - open: { path: /tmp/state, as: state }
tests:
  - name: passes
    env: { FROM: test }
    steps:
      - { read: { fd: state, count: 9 }, expect: { data: ready, ret: { not: 0 } } }
      - run: echo "$(id -un) $HOME $FROM $KEPT" >/dev/stdout; echo new >fixtures/in.txt
        expect: { stdout: 'tester /home/tester test a $b "c"' }
      - { run: 'echo $(id -u) $FROM $HOME', user: nobody, env: { FROM: step, HOME: /x }, expect: { stdout: 65534 step /x } }
      - { run: cat /data/link && test -d /data/empty -a -L /data/link, expect: { stdout: { file: ./fixtures/in.txt } } }
      - { run: insmod driver/greeter-test.ko, expect: { exit: { not: 0 } } }
      - run: sudo insmod driver/greeter-test.ko && sudo modprobe -r greeter-test && sudo modprobe greeter-test whom=you
      - log: { contains: you, not: { contains: kernel } }
      - { run: modinfo -F license greeter_test, expect: { stdout: GPL } }
      - run: tac; sh -c tac; env tac; echo busybox | busybox tac
        expect: { stdout: "mine\\nmine\\nmine\\nbusybox" }
  - name: unwanted
    steps: [{ run: echo 1 Failed, expect: { stdout: { not: { contains: Failed, matches: absent } } } }]
`;

t.test('a suite has a user, variables, a workdir, folders, modprobe and its own commands', async (t) => {
  const cwd = folderWith(t, { 'suite.yaml': suite, 'fixtures/in.txt': 'old\n' });
  writeFiles(cwd, { 'bin/tac': '#!/bin/sh\necho mine\n' });
  chmodSync(join(cwd, 'bin/tac'), 0o755);
  cpSync(greeter, join(cwd, 'driver'), { recursive: true });
  mkdirSync(join(cwd, 'fixtures/empty'));
  symlinkSync('in.txt', join(cwd, 'fixtures/link'));
  const run = await runPaths(t, ['suite.yaml'], ['--profile', 'debug', '--jobs', '1'], { cwd });
  t.equal(run.named('passes').status, 'pass', 'every step holds', { why: run.named('passes').message });
  assertFailures(t, run, { unwanted: /stdout is "1 Failed\\n", which must not contain "Failed"/ });
  t.notOk(existsSync(join(cwd, 'driver/greeter-test.ko')), "the host's folder is left alone");
});

t.test('applets can be taken out of busybox', async (t) => {
  const busybox = findBusybox();
  const applets = await listApplets(busybox, defaultArchitecture);
  const copy = join(folderWith(t), 'busybox');
  writeFileSync(copy, withoutApplets(busybox, ['dd', 'ip', 'tar']), { mode: 0o755 });
  const left = await listApplets(copy, defaultArchitecture);
  t.same(
    applets.filter((name) => !left.includes(name)),
    ['dd', 'ip', 'tar'],
  );
  const { stdout } = await execa(copy, [
    'sh',
    '-c',
    'PATH=/absent; for it in dd ip tar cat; do command -v $it; done; true',
  ]);
  t.match(stdout, /^(cat)?$/, 'its shell does not find them');
});
