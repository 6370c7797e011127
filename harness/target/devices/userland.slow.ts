import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { SideProcess } from '../../agent/side-process.js';
import { packageFile } from '../../base/package-files.js';
import { tester } from '../../run/engine/tester.js';
import { readProject } from '../../spec/project/project.js';
import { folderWith, greeter, kernrig, runPaths, writeFiles } from '../../testing/cli.js';
import { assertDetected, courseFolder, detectors, listing } from '../../testing/course.js';
import { openEnvironment } from '../../workflows/setup/environment.js';
import { loadTests } from '../../workflows/setup/suites.js';
import { openWorkspace } from '../../workflows/setup/workspace.js';
import { userlandTag } from './userland.js';

const options = ['--profile', 'debug', '--jobs', '1'];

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
