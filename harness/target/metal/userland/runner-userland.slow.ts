import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { assertFailures, assertPassed, folderWith, greeter, writeFiles } from '../../../testing/cli.js';
import { courseFolder, listing } from '../../../testing/course.js';
import { startPodman } from '../../../testing/podman.js';
import { importSmallImage, smallImageSuite } from '../../../testing/small-image.js';
import { pauseStep, startRun } from '../../../testing/stand-in/runs.js';
import { startStandIn } from '../../../testing/stand-in/stand-in.js';

const standIn = await startStandIn(t, folderWith(t));
const lab = standIn.runner({ mode: 'as-is' });
const onLab = ['--target', 'lab'];

/** Reads what a userland must leave as it was, once no lease daemon is running. */
const condition = () =>
  standIn.run(`mkdir -p /run/kernrig/work; flock /run/kernrig/lock true; cd /proc
    cat sys/kernel/random/boot_id mounts /etc/passwd /etc/hosts; cut -d' ' -f1 modules; ls /dev /home /mnt /tmp
    grep -las '98[7]\\|/userlan[d]' [0-9]*/cmdline; true`);

/** A test of the ordinary machine, for a course's folder. `check` is the command that loads and tests its module. */
const ordinary = (userland, workdir, check) => `
userland: ${userland}
user: student
timeout: 10m
workdir: ${workdir}
env: { WHO: suite }
modules: [{ path: ${workdir}, load: false }]
setup: [{ run: echo set >/mnt/up, user: root }]
tests:
  - name: passes
    collect: ${workdir}/out
    steps:
      - run: ${check}
      - run: echo $USER $WHO $PWD; cat /mnt/up; echo changed >greeting.h; sudo touch /etc/kernrig-was-here
        expect: { stdout: "student suite ${workdir}\\nset" }
      - run: sudo modprobe greeter-test; modinfo greeter_test; unshare --user true; /bin/sh -c 'grep localhost /etc/hosts'
        expect: { stdout: { matches: 'GPL[^]*127.0.0.1' } }
  - name: crash
    steps:
      - run: test ! -e /etc/kernrig-was-here; test ! -e out
      - run: sh -c 'kill -SEGV $$' | cat
`;

const checks = {
  busybox: 'sudo insmod greeter-test.ko; sudo rmmod greeter_test; echo CLASS >out',
  // The host's other private files stay on the host.
  host: 'make check && ! sudo cat /etc/shadow',
  '{ packages: [make, python3, kmod] }': 'make check',
};

for (const [userland, check] of Object.entries(checks)) {
  t.test(`a test in ${userland} has an ordinary machine, and changes neither the host nor the runner`, async (t) => {
    const workdir = courseFolder(t);
    const [files, before] = [listing(workdir), await condition()];
    const run = await startRun(t, lab, { suite: ordinary(userland, workdir, check), args: onLab }).ended;
    const { status, message, collected } = run.named('passes');
    t.equal(status, 'pass', 'every step holds', { why: message, stderr: run.stderr });
    t.equal(readFileSync(join(run.out, collected[0]), 'utf8'), 'CLASS\n');
    assertFailures(t, run, { crash: /sh crashed with SIGSEGV/ });
    t.same(listing(workdir), files);
    t.equal(readFileSync(join(workdir, 'greeting.h'), 'utf8'), readFileSync(join(greeter, 'greeting.h'), 'utf8'));
    t.notOk(existsSync('/etc/kernrig-was-here'));
    t.equal(await standIn.run('ls /etc | grep -c kernrig || true'), '0\n');
    t.equal(await condition(), before);
  });
}

t.test("a test has a container image's files", async (t) => {
  const { env, podman, stop } = await startPodman({ withBaseImage: false });
  t.teardown(stop);
  const name = 'localhost/kernrig-test:latest';
  await importSmallImage(t, podman, name);
  const before = await condition();
  assertPassed(t, await startRun(t, lab, { files: smallImageSuite(name), args: ['image.yaml', ...onLab], env }).ended);
  t.equal(await condition(), before);
});

t.test('a host that freezes while a test reads its files leaves nothing behind', async (t) => {
  const workdir = folderWith(t);
  writeFiles(workdir, { large: Buffer.alloc(2 ** 20) });
  const suite = `userland: host
workdir: ${workdir}
timeout: 1h
tests:
  - name: t
    steps: [run: "setsid sh -c 'while dd if=large of=/dev/null iflag=nocache; do :; done 2>/dev/null' 987 &", ${pauseStep}]`;
  const before = await condition();
  const run = startRun(t, { ...lab, lease: '20s' }, { suite, args: onLab });
  await run.paused();
  t.not(await standIn.run("grep -las '98[7]' /proc/[0-9]*/cmdline; true"), '');
  run.kill('SIGSTOP');
  t.equal(await condition(), before);
});
