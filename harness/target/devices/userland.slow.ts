import { chmodSync, cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { SideProcess } from '../../agent/side-process.js';
import { packageFile } from '../../base/package-files.js';
import { tester } from '../../run/engine/tester.js';
import { readProject } from '../../spec/project/project.js';
import { assertFailures, folderWith, greeter, kernrig, runPaths, writeFiles } from '../../testing/cli.js';
import { openEnvironment } from '../../workflows/setup/environment.js';
import { loadTests } from '../../workflows/setup/suites.js';
import { openWorkspace } from '../../workflows/setup/workspace.js';
import { userlandTag } from './userland.js';

const options = ['--profile', 'debug', '--jobs', '1'];

const course = {
  Makefile: `obj-m := greeter-test.o
greeter-test-y := greeter.o
KDIR := /lib/modules/$(shell uname -r)/build
PWD := $(shell pwd)

all:
\t$(MAKE) -C $(KDIR) M=$(PWD) modules
clean:
\t$(MAKE) -C $(KDIR) M=$(PWD) clean
check: all
\tsudo rmmod greeter_test || true
\tsudo insmod greeter-test.ko whom=class
\tscripts/collect.sh >out
\tsudo rmmod greeter_test
\tscripts/verify.py
`,
  'scripts/collect.sh':
    '#!/usr/bin/env bash\ndeclare -u whom=$(</sys/module/greeter_test/parameters/whom)\necho "$whom"\n',
  'scripts/verify.py': "#!/usr/bin/env python3\nassert open('out').read() == 'CLASS\\n'\nprint('Passed [-]')\n",
};

function courseFolder(t) {
  const cwd = folderWith(t);
  cpSync(greeter, cwd, { recursive: true });
  writeFiles(cwd, course);
  for (const name of readdirSync(join(cwd, 'scripts'))) chmodSync(join(cwd, 'scripts', name), 0o755);
  return cwd;
}

const listing = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => !path.startsWith('.kernrig'))
    .sort();

t.test('a course\'s "make check" runs unchanged on the host\'s programs', async (t) => {
  const cwd = courseFolder(t);
  const before = listing(cwd);
  const args = [
    'shell',
    '--config',
    packageFile('kernrig.yaml'),
    ...options,
    '--userland',
    'host',
    '--',
    'make',
    'check',
  ];
  t.match(await kernrig(args, { cwd }), { exitCode: 0, stdout: /Passed \[-\]/ });
  t.same(listing(cwd), before, "the host's folder is left alone");
});

/** Tests that show whether kernrig's own checks work in a userland. */
const detectors = `
  - name: crash
    steps: [run: "bash -c 'kill -SEGV $$' | cat"]
  - name: stray
    steps: [{ run: echo 1 >/dev/absent, user: root }]
  - name: hang
    steps: [{ run: sleep 600, timeout: 30s }]
`;

function assertDetected(t, run) {
  t.equal(run.named('passes').status, 'pass', 'every step holds', { why: run.named('passes').message });
  assertFailures(t, run, {
    crash: /bash crashed with SIGSEGV/,
    stray: /absent is a plain file/,
    hang: /timed out.*sleep/s,
  });
  t.equal(readFileSync(join(run.out, run.named('passes').collected[0]), 'utf8'), 'CLASS\n');
}

t.test("a test on the host's files has a user and the detectors, and its writes stay in the guest", async (t) => {
  const cwd = courseFolder(t);
  writeFiles(cwd, {
    'suite.yaml': `
userland: host
user: tester
timeout: 10m
workdir: .
modules: [{ path: ., load: false }]
tests:
  - name: passes
    collect: ${cwd}/out
    steps:
      - run: make clean check && unshare --user true
      - run: echo changed >greeting.h
${detectors}`,
  });
  const before = listing(cwd);
  assertDetected(t, await runPaths(t, ['suite.yaml'], options, { cwd }));
  t.same(listing(cwd), before);
  t.equal(readFileSync(join(cwd, 'greeting.h'), 'utf8'), readFileSync(join(greeter, 'greeting.h'), 'utf8'));
});

t.test('QEMU refuses the writes of a guest that mounts the share for writing', async (t) => {
  const folder = folderWith(t, { 'suite.yaml': 'userland: host\ntests: [{ name: t, steps: [run: ls] }]' });
  const project = readProject(packageFile('kernrig.yaml'));
  await using context = openWorkspace({ jobs: 1 }, new AbortController().signal);
  await using environment = openEnvironment({ profile: 'debug' }, project, context);
  const { tests, explore } = await loadTests([folder], project, {});
  const { job } = await tester(environment, explore, context).prepare(tests[0]);
  await using machine = await job.launcher.start();
  const side = await SideProcess.start(machine.agent);
  const mount = `mount -t 9p -o trans=virtio,rw ${userlandTag} /mnt && grep ' /mnt ' /proc/mounts`;
  const { stdout, stderr } = await side.run(`${mount} && cd /mnt${folder}; touch new; rm -f suite.yaml`);
  t.match(`${stdout}`, / 9p rw,/);
  t.match(stderr, /new: Read-only file system\n.*suite.yaml.*Read-only file system/);
  t.same(readdirSync(folder), ['suite.yaml']);
});

t.test('a root of packages has its links and users, and leaves /dev/vda to the suite', async (t) => {
  const cwd = courseFolder(t);
  writeFiles(cwd, {
    'suite.yaml': `
userland: { packages: [make, python3, kmod] }
user: tester
timeout: 10m
workdir: .
vm: { disk: 8M }
modules: [{ path: ., load: false }]
tests:
  - name: passes
    collect: ${cwd}/out
    steps:
      - run: make check
      - { run: "awk -F: '/^www-data/ { print $3 }' /etc/passwd", expect: { stdout: 33 } }
      - { run: cat /sys/block/vda/size, expect: { stdout: 16384 } }
      - run: modprobe --version; sudo modprobe greeter-test; modinfo -F license greeter_test
        expect: { stdout: { matches: '^kmod version[^]*^GPL$' } }
      - run: python3 -c 'import socket as s; it = s.create_server(("localhost", 80)); s.create_connection(("localhost", 80))'
        user: root
      - run: touch greeter.c; make
        expect: { exit: 2, stderr: { contains: its source has changed } }
${detectors}`,
  });
  assertDetected(t, await runPaths(t, ['suite.yaml'], options, { cwd }));
  const unknown = await runPaths(t, ['suite.yaml'], [...options, '--packages', 'pyhton3'], { cwd });
  t.equal(unknown.exitCode, 2);
  t.match(unknown.named('passes').message, 'has no such package');
});

t.test('the example of a TCP server answers curl', async (t) => {
  const run = await runPaths(t, [packageFile('examples/hello-tcp/suite.yaml')], options);
  t.match(run.named('answers until it is unloaded'), { status: 'pass' });
});
