import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { assertDefects, runCheck } from '../../testing/check.js';
import { folderWith, runPaths } from '../../testing/cli.js';

/** The defects of some folders of kmod, each a kind and some text of its line. */
const folders = {
  'faults/interfaces': [
    ['kasan', "[request.size] = '\\0'"],
    ['leak', 'kzalloc(BLOB_SIZE'],
    ['infoleak', 'copy_to_user(arg, &answer'],
    ['kasan', 'atomic_dec_and_test'],
    ['bad-mapping', 'remap_pfn_range('],
    ['oops', '9000 / (4000'],
    ['endless-write', 'count : 0'],
    ['kasan', 'READ_ONCE(*counter)'],
    ['leak', 'label = kzalloc'],
    ['debug-objects', 'mod_timer(&watchdog'],
  ],
  'network-faults': [
    ['ubsan|kasan|oops', 'uses[nla_get_u32'],
    ['kasan', '+= packet->len'],
    ['kasan', 'line[size]'],
  ],
  'faults/races': [
    ['kasan', 'value = *note'],
    // A race may do harm in several ways, of which the search reports the first.
    ['kasan|leak', 'kfree(draft)', 'kzalloc(8'],
    ['kasan', 'own'],
    ['kasan|warning|bug|oops|leak', 'list_'],
    ['oops', 'seen->text'],
    ['kasan', 'value = *seen'],
    ['kasan', '[size - 1]'],
    ['kasan|debug-objects|oops', 'tick'],
    ['kasan', 'commits++'],
  ],
};

for (const [name, expected] of Object.entries(folders)) {
  const folder = packageFile('kmod', name);
  t.test(`the defects of ${name}, and their suite`, async (t) => {
    const suite = join(folderWith(t), 'defects.yaml');
    const run = await runCheck(t, [folder, '--seed', '1', '--save-suite', suite]);
    assertDefects(t, run, expected);
    t.match(readFileSync(join(run.out, 'report.html'), 'utf8'), /<span class="ran">/);
    const { results } = await runPaths(t, [suite]);
    t.strictSame(new Set(results.tests.map(({ status }) => status)), new Set(['fail']));
  });

  t.test(`the twins of ${name} are silent`, async (t) =>
    assertDefects(t, await runCheck(t, [folder, '--param', 'fixed=1']), []),
  );
}

t.test('a search that runs only for another probe still reports its defect', async (t) => {
  const args = [packageFile('kmod/faults/interfaces'), '--grep', 'way_ioctl › race pairs', '--seed', '1'];
  t.match((await runCheck(t, args)).defects.join('\n'), "[request.size] = '\\0'");
});

t.test('a seed repeats a search', async (t) => {
  const args = [
    packageFile('kmod/faults/interfaces'),
    '--param',
    'fixed=1',
    '--grep',
    'way_ioctl › search',
    '--seed',
    '7',
  ];
  const programs = async () => {
    const { out } = await runCheck(t, [...args, '--effort', 'quick']);
    return readFileSync(join(out, 'way_ioctl/search-for-inputs.2.yaml'), 'utf8').replace(
      /timeout: \w+|path: \.\S+/g,
      '',
    );
  };
  const first = await programs();
  t.match(first, 'request: 1074815490');
  t.equal(await programs(), first);
});

t.test('a defect of every unload does not stop the search, or stand in for what it finds', async (t) => {
  const source = readFileSync(packageFile('kmod/faults/interfaces/way_ioctl.c'), 'utf8');
  const noisy = source.replace(
    /module_misc_device\((\w+)\);/,
    `static int start(void) { return misc_register(&$1); }
static void stop(void)
{
misc_deregister(&$1);
WARN_ON(1);
}
module_init(start);
module_exit(stop);`,
  );
  const run = await runCheck(t, [folderWith(t, { 'way_ioctl.c': noisy }), '--grep', 'search', '--seed', '1']);
  t.match(run.defects.join('\n'), /WARN_ON\(1\).*\[request\.size\] = /s);
  t.match(run.stdout + run.notes, /ran \d{4} programs/);
});

t.test('a module may hold on to itself for what a command has made, if another can undo that', async (t) => {
  const holding = (result, undo) => `#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
static atomic_t made;
static long command(struct file *file, unsigned int request, unsigned long arg)
{
	if (request == 0x7701 && !atomic_xchg(&made, 1)) {
		__module_get(THIS_MODULE);
		return ${result};
	}
	if (${undo} && request == 0x7702 && atomic_xchg(&made, 0))
		module_put(THIS_MODULE);
	return -ENOTTY;
}
static int enter(struct inode *inode, struct file *file)
{
	return try_module_get(THIS_MODULE) ? 0 : -ENODEV;
}
static int leave(struct inode *inode, struct file *file)
{
	module_put(THIS_MODULE);
	return 0;
}
static const struct file_operations fops = {
	.owner = THIS_MODULE, .unlocked_ioctl = command, .open = enter, .release = leave,
};
static struct miscdevice node = { .minor = MISC_DYNAMIC_MINOR, .name = "held", .fops = &fops };
module_misc_device(node);
MODULE_DESCRIPTION("test");
MODULE_LICENSE("GPL");`;
  const check = (result, undo) =>
    runCheck(t, [folderWith(t, { 'held.c': holding(result, undo) }), '--grep', 'search', '--effort', 'quick']);
  t.match(await check('0', true), { exitCode: 0, notes: /advice: ioctl of \/dev\/held can keep the module/ });
  const leaked = { exitCode: 1, stdout: /a reference to held is never dropped/ };
  t.match(await check('-EIO', true), leaked, 'after an error');
  t.match(await check('0', false), leaked, 'with no command that drops the reference');
});

t.test('a race with an unbind that runs no code of the module is skipped', async (t) => {
  const source = `#include <linux/module.h>
#include <linux/platform_device.h>
static ssize_t level_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "1\\n");
}
static DEVICE_ATTR_RO(level);
static struct attribute *plain_attrs[] = { &dev_attr_level.attr, NULL };
ATTRIBUTE_GROUPS(plain);
static struct platform_driver plain = { .driver = { .name = "plain", .dev_groups = plain_groups } };
module_platform_driver(plain);
MODULE_DESCRIPTION("test");
MODULE_LICENSE("GPL");`;
  const run = await runCheck(t, [folderWith(t, { 'plain.c': source }), '--grep', 'race the unbind']);
  t.match(run, { exitCode: 0, stdout: /the unbind or the calls run no code of the module/ });
});
