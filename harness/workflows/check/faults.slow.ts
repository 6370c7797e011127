import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { assertDefects, runCheck } from '../../testing/check.js';
import { folderWith } from '../../testing/cli.js';

const faults = packageFile('kmod/faults');

for (const subject of ['fibdrv', 'kxo']) {
  t.test(`${subject} has no defect`, async (t) => {
    const { exitCode, tests } = await runCheck(t, [packageFile('kmod', subject)]);
    t.strictSame([exitCode, tests.filter(({ status }) => status !== 'pass')], [0, []]);
  });
}

const behindNodes = {
  fault_crash: [
    ['panic', 'panic('],
    ['oops', 'account->bytes'],
    ['oops', 'removed->bytes'],
    ['bug', 'BUG_ON'],
    ['warning', 'WARN(count'],
    ['warning', 'refcount_inc'],
    ['warning', 'dump_stack'],
    ['warning', 'WARN_ON(!fixed)'],
  ],
  fault_memory: [
    ['kasan', 'note[len] ='],
    ['kasan', 'READ_ONCE(*stored)'],
    ['ubsan', '1U << bit'],
    ['overrun', 'copy_to_user'],
    ['debug-objects', 'kfree(alarm)'],
    ['leak', 'lost = kzalloc'],
    ['leak', 'cdev_alloc'],
  ],
  fault_locking: [
    ['lockdep', 'mutex_lock(second)'],
    ['lockdep', 'mutex_trylock'],
    ['lockdep', 'rcu_dereference'],
    ['atomic-sleep', 'copy_from_user'],
    ['atomic-sleep', 'msleep'],
  ],
  fault_hang: [
    ['hang', 'wait_for_completion(&reply)'],
    ['hang', 'mutex_lock('],
    ['hang|stall', 'READ_ONCE(ready)'],
    ['hang|stall', 'READ_ONCE(acknowledged)'],
    ['hang|stall', 'READ_ONCE(relent)'],
    // A sample may find the loop that lets interrupts in on any of its lines.
    ['hang|stall', ''],
  ],
};
for (const [module, expected] of Object.entries(behindNodes))
  t.test(`the defects of ${module}`, async (t) =>
    assertDefects(t, await runCheck(t, [faults, '--grep', `${module} ›`]), expected),
  );

const chosen = [
  ['fault_life', 'init-warning', ['warning', 'init-warning']],
  ['fault_life', 'init-oops', ['oops', '*setting = 1']],
  ['fault_life', 'init-positive', ['warning', 'life_init']],
  ['fault_life', 'init-leak', ['leak', 'buffer = kzalloc'], ['step', 'ENODEV\nkernel: fault_life: init with']],
  ['fault_life', 'init-helper', ['leak', 'cdev_alloc']],
  ['fault_life', 'init-hang', ['hang', 'before the first use']],
  ['fault_life', 'exit-warning', ['warning', 'exit-warning']],
  ['fault_life', 'exit-hang', ['hang', 'after the last use']],
  ['fault_life', 'timer', ['leak', 'heartbeat = kmalloc'], ['oops', 'mod_timer(']],
  ['fault_cleanup', 'node', ['leftover', 'proc_mkdir']],
  ['fault_cleanup', 'thread', ['leftover', 'kthread_run']],
  ['fault_cleanup', 'ownerless', ['unload-while-open', 'ownerless_fops']],
  ['fault_cleanup', 'unchecked', ['oops', '*second = 1']],
  ['fault_cleanup', 'unwind', ['leak', 'first = kmalloc']],
];
for (const [module, defect, ...expected] of chosen)
  t.test(`${module} with defect=${defect}`, async (t) =>
    assertDefects(t, await runCheck(t, [faults, '--grep', `${module} ›`, '--param', `defect=${defect}`]), expected),
  );

t.test('the race, on the kcsan profile', async (t) => {
  const run = await runCheck(t, [faults, '--profile', 'kcsan', '--grep', 'write /dev/fault-race']);
  assertDefects(t, run, [['kcsan', 'total++']]);
});

t.test('the twins are silent', async (t) => assertDefects(t, await runCheck(t, [faults, '--param', 'fixed=1']), []));

/** Races the calls of a device whose write does this. */
function raceOn(t, write) {
  const source = `#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
static DEFINE_MUTEX(bus);
static ssize_t put(struct file *file, const char __user *from, size_t count, loff_t *at)
{
${write}
return count;
}
static const struct file_operations fops = { .owner = THIS_MODULE, .write = put };
static struct miscdevice node = { .minor = MISC_DYNAMIC_MINOR, .name = "bus", .fops = &fops };
module_misc_device(node);
MODULE_DESCRIPTION("test");
MODULE_LICENSE("GPL");
`;
  const cwd = folderWith(t, { 'bus/bus.c': source });
  return runCheck(t, ['bus', '--profile', 'preempt', '--grep', 'race pairs', '--effort', 'quick'], { cwd });
}

t.test('slow calls that take turns are no hang', async (t) => {
  const run = await raceOn(t, 'mutex_lock(&bus); msleep(250); mutex_unlock(&bus);');
  assertDefects(t, run, []);
  t.equal(run.named('race pairs of calls').status, 'pass');
});

t.test('a call that hangs only beside another is one', async (t) => {
  const run = await raceOn(t, 'if (mutex_trylock(&bus)) { msleep(500); mutex_unlock(&bus); }\nelse ssleep(3600);');
  assertDefects(t, run, [['hang', 'ssleep(3600)']]);
});

t.test("a warning on a kernel function's own error path is advice, and one of the module is a defect", async (t) => {
  const check = (call) => {
    const source = `#include <linux/device.h>
#include <linux/module.h>
static const struct bus_type line = { .name = "line" };
static int start(void) { return ${call}; }
static void stop(void) { bus_unregister(&line); }
module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("test");
MODULE_LICENSE("GPL");`;
    return runCheck(t, [folderWith(t, { 'line.c': source }), '--grep', 'fail each allocation']);
  };
  t.match(await check('bus_register(&line)'), {
    exitCode: 0,
    notes: /advice: the kernel's own .*lockdep_unregister_key/,
  });
  assertDefects(t, await check('WARN_ON(bus_register(&line)) ? -ENOMEM : 0'), [['warning', 'WARN_ON']]);
});
