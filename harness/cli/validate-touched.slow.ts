import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../base/package-files.js';
import { folderWith, kernrig, withResults, writeFiles } from '../testing/cli.js';

// None of these files is in the profile. The series adds two leaks to one driver and a WARN to another, breaks a KUnit
// case, and adds a driver.
const series = `--- a/drivers/char/hangcheck-timer.c
+++ b/drivers/char/hangcheck-timer.c
@@ -38,2 +38,3 @@
 #include <linux/timer.h>
+#include <linux/slab.h>
 #include <linux/hrtimer.h>
@@ -163,3 +164,7 @@
 	hangcheck_tsc_margin *= TIMER_FREQ;
 
+	static void *volatile lost;
+
+	lost = kmalloc(64, GFP_KERNEL);
+	lost = kstrdup("lost", GFP_KERNEL);
 	hangcheck_tsc = ktime_get_ns();
--- a/drivers/char/ttyprintk.c
+++ b/drivers/char/ttyprintk.c
@@ -181,3 +181,4 @@
 
 	spin_lock_init(&tpk_port.spinlock);
+	WARN_ON(1);
 
--- a/lib/math/tests/int_pow_kunit.c
+++ b/lib/math/tests/int_pow_kunit.c
@@ -17,3 +17,3 @@
 	{ 1, 64, 1, "Base one" },
-	{ 2, 2, 4, "Two squared"},
+	{ 2, 2, 5, "Two squared"},
 	{ 2, 3, 8, "Two cubed"},
--- a/lib/math/tests/Makefile
+++ b/lib/math/tests/Makefile
@@ -1,2 +1,3 @@
 # SPDX-License-Identifier: GPL-2.0-only
+obj-$(CONFIG_INT_POW_KUNIT_TEST) += no_hardware.o
 
--- /dev/null
+++ b/lib/math/tests/no_hardware.c
@@ -0,0 +1,5 @@
+#include <linux/module.h>
+static int __init start(void) { return -ENODEV; }
+module_init(start);
+MODULE_DESCRIPTION("A driver without its hardware");
+MODULE_LICENSE("GPL");
`;

t.test('with no suite, the touched modules are built, loaded and unloaded on both sides', async (t) => {
  const cwd = folderWith(t, { 'series.patch': series });
  const args = ['series.patch', '--config', 'kernrig.yaml', '--out', 'out'];
  const patches = [packageFile('kernel-configs/patches/mysyscall.patch')];
  writeFiles(cwd, { 'kernrig.yaml': JSON.stringify({ patches }) });
  const run = await withResults(kernrig(['validate', ...args], { cwd }), join(cwd, 'out'));
  t.equal(run.exitCode, 1, 'the series is to blame', { stdout: run.stdout, stderr: run.stderr });
  t.match(run.stderr, /the code needs the debug kernel with .*CONFIG_TTY_PRINTK=m/);
  const { tests, changes, validation } = run.results;
  t.strictSame(
    tests.map(({ suite, side, status }) => `${suite} ${side} ${status}`),
    [
      'boot base pass',
      'boot patched pass',
      'hangcheck_timer base pass',
      'hangcheck_timer patched fail',
      'ttyprintk base pass',
      'ttyprintk patched fail',
      'int_pow_kunit base pass',
      'int_pow_kunit patched fail',
      'no_hardware base skip',
      'no_hardware patched skip',
    ],
  );
  t.strictSame(
    changes.map(({ suite, change }) => `${suite} ${change}`),
    ['hangcheck_timer broke', 'ttyprintk broke', 'int_pow_kunit broke'],
  );
  t.strictSame(
    tests[3].findings.map(({ kind, file, source }) => `${kind} ${file}: ${source}`).sort(),
    ['kmalloc(64', 'kstrdup("lost"'].map((call) => `leak drivers/char/hangcheck-timer.c: lost = ${call}, GFP_KERNEL);`),
  );
  t.match(changes[1].newFindings, [/WARNING in ttyprintk_init/]);
  t.match(validation.builds, { length: 1, 0: { uncompiled: { length: 0 } } });
});
