// Hosts whose QEMU or KVM differs from this one's. bubblewrap changes what one command sees of the host.
import { chmodSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { findProgram } from '../../host/tools.js';
import { assertPassed, folderWith, withResults } from '../../testing/cli.js';
import { cacheWithKernel } from '../../testing/spare-cache.js';

const config = ['--config', packageFile('kernrig.yaml')];

/** Returns a function that runs kernrig in `cwd`, with some further mounts. */
function hostWith(t, mounts, cwd, env) {
  const enter = ['--die-with-parent', '--dev-bind', '/', '/', ...mounts, '--unsetenv', 'NODE_OPTIONS'];
  return (command, ...args) => {
    const out = join(folderWith(t), 'out');
    const words = [packageFile('bin/kernrig.js'), command, ...config, ...(command === 'run' ? ['--out', out] : [])];
    const options = { cwd, env, stdin: 'ignore', reject: false };
    return withResults(execa('bwrap', [...enter, process.execPath, ...words, ...args], options), out);
  };
}

const trivial = 'tests: [{ name: t, steps: [run: "true"] }]';

t.test('a KVM that refuses is asked once, and only doctor gives the detail', async (t) => {
  const cwd = folderWith(t, { 'suite.yaml': trivial });
  const env = { KERNRIG_CACHE: await cacheWithKernel(folderWith(t)) };
  // /dev/null opens, and refuses every ioctl.
  const host = hostWith(t, ['--dev', '/dev', '--dev-bind', '/dev/null', '/dev/kvm'], cwd, env);
  const notice = /^kernrig: using TCG emulation \("kernrig doctor" says why\)$/m;

  const unbootable = await host('run', 'suite.yaml', '--cmdline', 'rdinit=/bin/false');
  t.match(unbootable, { exitCode: 1, stderr: /checking whether KVM/ });
  t.match((await host('doctor')).stdout, 'the next run tries a boot', 'a kernel that never boots decides nothing');

  const first = await host('run', 'suite.yaml');
  t.match(first, { exitCode: 0, stderr: notice, results: { tests: [{ target: { accel: 'tcg' } }] } });
  t.notMatch(first.stderr, /fail/);
  t.match(await host('run', 'suite.yaml'), { exitCode: 0, stderr: /^[^\n]*says why\)$/ });
  t.match((await host('doctor')).stdout, /^- KVM: .*failed to initialize kvm.*after a reboot of this host/ms);

  t.match(await host('run', 'suite.yaml', '--accel', 'kvm'), {
    exitCode: 3,
    stderr: /--accel kvm cannot be used: .*failed to initialize kvm/s,
  });
});

/** A QEMU as the RHEL family builds it: under another name, outside PATH, and with neither microvm nor 9p. */
const likeRhel = (real) => `#!/bin/sh
case "$*" in
*" help") ${real} "$@" | grep -v 'microvm\\|virtio-9p' ;;
*microvm* | *virtio-9p*) echo "qemu-kvm: unsupported machine type or device" >&2; exit 1 ;;
*) exec ${real} "$@" ;;
esac
`;

t.test("the RHEL family's QEMU runs tests on q35", async (t) => {
  const cwd = folderWith(t, {
    'qemu-kvm': likeRhel('/usr/libexec/real-qemu -L /usr/share/qemu -L /usr/share/seabios'),
    'plain.yaml':
      'tests: [{ name: plain, steps: [{ run: cat /sys/class/dmi/id/product_name, expect: { stdout: { contains: Q35 } } }] }]',
    'shared.yaml': 'userland: host\ntests: [{ name: shared, steps: [run: "true"] }]',
  });
  chmodSync(join(cwd, 'qemu-kvm'), 0o755);
  const real = realpathSync(findProgram('qemu-system-x86_64'));
  const kept = readdirSync('/usr/libexec').map((name) => `/usr/libexec/${name}`);
  const mounts = [
    ['--tmpfs', '/usr/libexec', ...kept.flatMap((path) => ['--ro-bind-try', path, path])],
    ['--ro-bind', real, '/usr/libexec/real-qemu', '--ro-bind', '/dev/null', real],
    ['--ro-bind', join(cwd, 'qemu-kvm'), '/usr/libexec/qemu-kvm'],
  ];
  const host = hostWith(t, mounts.flat(), cwd);
  t.match((await host('doctor')).stdout, '✓ qemu-system-x86_64');

  const ran = await host('run', 'plain.yaml', 'shared.yaml', '--profile', 'debug', '--accel', 'tcg', '--jobs', '1');
  assertPassed(t, ran);
  t.match(ran.named('plain'), { status: 'pass' });
  t.match(ran.named('shared'), {
    status: 'skip',
    message: 'needs the device virtio-9p-pci for its userland, which this qemu-kvm lacks',
  });
});
