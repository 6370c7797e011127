// Real Debian kernels from the host's own mirror. It needs strace, mkfs.ext4 and gdb.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { tester } from '../../../run/engine/tester.js';
import { parseKernelSource } from '../../../spec/project/kernel-source.js';
import { readProject } from '../../../spec/project/project.js';
import { assertPassed, folderWith, greeter, kernrig, runSuite } from '../../../testing/cli.js';
import { openEnvironment } from '../../../workflows/setup/environment.js';
import { loadTests } from '../../../workflows/setup/suites.js';
import { openWorkspace } from '../../../workflows/setup/workspace.js';
import { findToolchain } from '../../toolchain/toolchain.js';
import { hostInstallation, openInstalledKernel } from './installed.js';
import { prebuiltInstallation } from './unpack.js';

const cloud = 'prebuilt:linux-image-cloud-amd64';
const warn = 'echo now > /sys/module/greeter_test/parameters/warn';

const files = {
  'uses/Kbuild': 'obj-m := uses.o',
  'uses/uses.c': `
#include <linux/module.h>
#include <media/v4l2-dev.h>
static int __init uses_init(void) { video_device_release(video_device_alloc()); return 0; }
static void __exit uses_exit(void) {}
module_init(uses_init);
module_exit(uses_exit);
MODULE_DESCRIPTION("Depends on a module of the kernel");
MODULE_LICENSE("GPL");
`,
};

t.test('the generic kernel: dependencies, ACPI, findings, a file system on the disk, and strace', async (t) => {
  const suite = `
modules: [./uses, ${greeter}]
modprobe: ext4
tools: [strace, mkfs.ext4]
vm: { disk: 16M }
tests:
  - name: has what it depends on
    steps:
      - { run: lsmod, expect: { stdout: { matches: ^videodev .* uses } } }
      - run: test -e /sys/firmware/acpi/tables/DSDT
  - name: warns
    steps: [run: "${warn}"]
    findings: { expect: [{ kind: warning, file: greeter.c, source: "WARN(1" }] }
  - name: mounts
    collect: /mnt/trace
    steps:
      - { run: blockdev --getsize64 /dev/vda, expect: { stdout: 16777216 } }
      - run: mkfs.ext4 -q /dev/vda && mount -t ext4 /dev/vda /mnt && strace -o /mnt/trace uname
`;
  const run = await runSuite(t, suite, { args: ['--kernel', 'prebuilt'], files });
  assertPassed(t, run);
  t.match(readFileSync(join(run.out, run.named('mounts').collected[0]), 'utf8'), /^uname\(\{sysname="Linux"/m);
});

t.test('gdb names the functions of a kernel that has no vmlinux', async (t) => {
  const args = ['shell', greeter, '--kernel', cloud, '--gdb', '--', warn];
  const input = 'break set_warn\ncontinue\nbacktrace\nquit\n';
  const { all, exitCode } = await kernrig(args, { cwd: folderWith(t), stdin: 'pipe', input, all: true });
  t.match(all, /#0 +set_warn .*greeter.c:\d+\n#1 .* in param_attr_store/);
  t.equal(exitCode, 1);
});

t.test('"host", on a folder that is laid out as a host with that kernel installed', async (t) => {
  await using context = openWorkspace({}, new AbortController().signal);
  const unpacked = await prebuiltInstallation(parseKernelSource(cloud, '.'), context);
  const { release } = unpacked;
  const toolchain = await findToolchain();
  const { image } = openInstalledKernel(unpacked, toolchain, context);
  const root = folderWith(t, {
    'suite.yaml': `modules: ${greeter}\ntests: [{ name: t, steps: [log: "hello, kernel"] }]`,
  });
  const modules = join(root, 'lib/modules', release);
  mkdirSync(modules, { recursive: true });
  symlinkSync(dirname(image), join(root, 'boot'));
  for (const name of ['kernel', 'modules.builtin'])
    symlinkSync(join(unpacked.root, 'lib/modules', release, name), join(modules, name));
  symlinkSync(await unpacked.headers(), join(modules, 'build'));

  const project = readProject();
  const kernel = openInstalledKernel(hostInstallation(root, release), toolchain, context);
  const { tests, explore } = await loadTests([join(root, 'suite.yaml')], project, {});
  await using environment = openEnvironment({}, project, context);
  const { result } = await tester({ ...environment, kernels: async () => kernel }, explore, context).run(tests[0]);
  t.match(result, { status: 'pass', kernel: { source: 'host', release } });
});

t.test('a name that apt lacks is the fault of the call', async (t) => {
  const ended = await kernrig(['build', '--kernel', 'prebuilt:cloud-amd64']);
  t.match(ended, { exitCode: 2, stderr: /did you mean "linux-image-cloud-amd64"/ });
});
