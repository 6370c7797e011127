import { cpSync, existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import t from 'tap';
import { digestFile } from '../../base/digest.js';
import { packageFile } from '../../base/package-files.js';
import { folderWith, kernrig, runSuite } from '../../testing/cli.js';
import { cacheWithKernel } from '../../testing/spare-cache.js';

// No header tells that this module needs CRC16, which has no prompt and is not in the profile.
const summer = `#include <linux/module.h>
#include <linux/crc16.h>
static int __init start(void) { pr_info("sum %04x\\n", crc16(0, "123456789", 9)); return 0; }
static void __exit stop(void) {}
module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Uses a library of the kernel");
MODULE_LICENSE("GPL");
`;

t.test("a module's symbols, modprobe and kconfig bring their options", async (t) => {
  const suite = `modules: [${JSON.stringify(folderWith(t, { 'summer.c': summer }))}]
kconfig: [CONFIG_I2C_CHARDEV=m]
modprobe: [i2c-dev, configfs]
tests:
  - name: has them all
    steps:
      - run: dmesg | grep 'sum bb3d'
      - run: grep i2c /proc/devices
      - run: grep configfs /proc/filesystems
      - run: test ! -e /proc/net
`;
  const run = await runSuite(t, suite);
  t.equal(run.exitCode, 0, 'it passes on the lean base', { stdout: run.stdout, stderr: run.stderr });
  t.match(run.stderr, /the code needs the preempt kernel with CONFIG_I2C=m CONFIG_CRC16=m CONFIG_CONFIGFS_FS=m added/);
  t.notMatch((await runSuite(t, suite)).stderr, /building|configuring/, 'a second run builds nothing');
});

t.test('the folders that "cache key" names hold the kernel that undefined symbols call for', async (t) => {
  const suite = `modules: [${JSON.stringify(folderWith(t, { 'summer.c': summer }))}]
tests: [{ name: loads, steps: [run: dmesg | grep 'sum bb3d'] }]`;
  const { cwd, exitCode } = await runSuite(t, suite);
  t.equal(exitCode, 0);
  const { stdout } = await kernrig(['cache', 'key', 'suite.yaml', '--config', packageFile('kernrig.yaml')], { cwd });
  const cache = await cacheWithKernel(folderWith(t));
  for (const folder of stdout.split('\n').slice(1))
    cpSync(folder, join(cache, 'artifacts', basename(folder)), { recursive: true });
  const elsewhere = await runSuite(t, suite, { env: { KERNRIG_CACHE: cache } });
  t.match(elsewhere, { exitCode: 0, stderr: /CONFIG_CRC16=m added/ });
  t.notMatch(elsewhere.stderr, /unpacking linux|configuring|building the \w+ kernel/);
});

t.test('a fragment that adds only a subsystem leaves the image as it is', async (t) => {
  const cwd = folderWith(t, { 'a.config': 'CONFIG_CONFIGFS_FS=m\n', 'b.config': 'CONFIG_CRC16=m\n' });
  const build = (file) => kernrig(['build', '--kconfig', file, '--config', packageFile('kernrig.yaml')], { cwd });
  const [a, b] = [await build('a.config'), await build('b.config')];
  t.ok(existsSync(join(dirname(a.stdout), 'modules/kernel/configfs.ko')), 'the first is built', { why: a.stderr });
  t.ok(existsSync(join(dirname(b.stdout), 'modules/kernel/crc16.ko')), 'so is one with no prompt', { why: b.stderr });
  t.equal(digestFile(b.stdout), digestFile(a.stdout));
});

t.test('an option that the suite turns off stays off, and the hint names it', async (t) => {
  const source = summer
    .replace('#include <linux/crc16.h>', 'void rtnl_lock(void);')
    .replace(/pr_info.*9\)\)/, 'rtnl_lock()');
  const suite = `modules: [${JSON.stringify(folderWith(t, { 'net.c': source }))}]
kconfig: [CONFIG_NET=n]
tests: [{ name: loads, steps: [run: true] }]`;
  const { results } = await runSuite(t, suite);
  t.match(
    results.tests[0].message,
    /hint: rtnl_lock: needs CONFIG_NET=y \(net\/core\/rtnetlink\.c\), which the preempt profile lacks/,
  );
});
