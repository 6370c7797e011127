import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { runCheck } from '../../testing/check.js';
import { folderWith, kernrig, runPaths } from '../../testing/cli.js';

const notebook = packageFile('harness/testing/notebook');
const module = (body) => `#include <linux/module.h>\n${body}\nMODULE_LICENSE("GPL");\nMODULE_DESCRIPTION("test");\n`;
const life = (body) =>
  `static int start(void) { ${body} }\nstatic void stop(void) {}\nmodule_init(start);\nmodule_exit(stop);`;
const preempt = ['--profile', 'preempt'];

t.test('each defect is reported once, with its line and its few steps, and as a suite that fails alike', async (t) => {
  const suite = join(folderWith(t), 'suites', 'defects.yaml');
  const run = await runCheck(t, [notebook, '--effort', 'quick', '--save-suite', suite]);
  t.equal(run.exitCode, 1, 'exit 1', { stderr: run.stderr });
  t.strictSame(run.defects, [
    "kasan notebook.c: book->page[length] = '\\0';",
    'unload-while-open notebook.c: static const struct file_operations notebook_fops = {',
    'leak notebook.c: struct notebook *book = kzalloc(sizeof(*book), GFP_KERNEL);',
  ]);
  t.match(
    run.stdout,
    /1\. load notebook\n.*2\. run .*mknod.*\n.*3\. open \/tmp\/notebook.*\n.*4\. write 100 bytes.*\n.*log:/,
  );
  t.match(run.notes, /the allocation that failed is at notebook\.c:25 /);
  t.match(run.notes, /advice: write of \/tmp\/notebook gives EPERM for a bad pointer/);

  const replay = await runPaths(t, [suite]);
  t.equal(replay.results.tests.length, run.defects.length);
  for (const [index, { status, findings }] of replay.results.tests.entries()) {
    const shown = findings.map(({ kind, file, source }) => `${kind} ${file}: ${source}`);
    t.ok(status === 'fail' && shown.includes(run.defects[index]), run.defects[index], { shown });
  }
});

t.test('with a baseline, only a new defect fails', async (t) => {
  const cwd = folderWith(t);
  const source = join(cwd, 'mine', 'notebook.c');
  cpSync(notebook, join(cwd, 'mine'), { recursive: true });
  const check = (...args) => runCheck(t, ['mine', ...preempt, '--grep', 'hold', ...args], { cwd });
  t.match(await check('--save-baseline', 'known.yaml'), { exitCode: 1, defects: [/^unload-while-open/] });

  const moved = readFileSync(source, 'utf8').replace('#define', '\n\n#define');
  writeFileSync(
    source,
    moved
      .replace('return min(major, 0);', 'WARN_ON(loud);\nreturn 0;')
      .replace('static int major;', '$&\nstatic bool loud;\nmodule_param(loud, bool, 0);'),
  );
  const known = await check('--baseline', 'known.yaml');
  t.equal(known.exitCode, 0, 'a known defect on another line passes');
  t.match(known.tests.at(-1).findings, [{ kind: 'unload-while-open', excused: 'allowed' }]);
  const added = await check('--baseline', 'known.yaml', '--param', 'loud=1');
  t.equal(added.exitCode, 1);
  t.strictSame(added.defects, ['warning notebook.c: WARN_ON(loud);']);
});

t.test('a baseline excuses its findings and nothing else', async (t) => {
  const changes = {
    absent: 'return -EINVAL;',
    pinned: '__module_get(THIS_MODULE);',
    rebooting: 'emergency_restart();',
    twice: '\nWARN_ON(1);\n',
    same: '',
  };
  const sources = Object.entries(changes).map(([name, more]) => [
    `${name}/${name}.c`,
    module(`#include <linux/reboot.h>\n${life(`\nWARN_ON(1);\n${more} return 0;`)}`),
  ]);
  const allow = Object.keys(changes).map((name) => ({ kind: 'warning', file: `${name}.c`, source: 'WARN_ON(1);' }));
  const cwd = folderWith(t, { ...Object.fromEntries(sources), 'known.yaml': JSON.stringify({ allow }) });
  const args = [...Object.keys(changes), ...preempt, '--grep', 'load and unload', '--baseline', 'known.yaml'];
  const { exitCode, tests } = await runCheck(t, args, { cwd });
  t.equal(exitCode, 1);
  t.strictSame(
    tests.map(({ suite, name, failures }) => [suite, name, failures?.map(({ kind }) => kind).join()]),
    [
      ['absent', 'load and unload', 'answer'],
      ['pinned', 'load and unload: a reference to pinned is never dropped', 'finding'],
      ['rebooting', 'load and unload', 'stop'],
      ['twice', 'load and unload: WARNING in start, line 6', 'finding'],
      ['same', 'load and unload', undefined],
    ],
  );
});

t.test('what the kernel makes of a leftover is no further defect', async (t) => {
  const cwd = folderWith(t, {
    'left/left.c': module(`#include <linux/kobject.h>
static ssize_t serial_show(struct kobject *k, struct kobj_attribute *a, char *text) { return sysfs_emit(text, "1\\n"); }
static struct kobj_attribute serial = __ATTR_RO(serial);
${life('\nreturn sysfs_create_file(kernel_kobj, &serial.attr);\n')}`),
  });
  const run = await runCheck(t, ['left', '--grep', 'hold'], { cwd });
  t.strictSame(run.defects, ['leftover left.c: return sysfs_create_file(kernel_kobj, &serial.attr);']);
});

t.test('a node is tried although it differs from others only in a number', async (t) => {
  const cwd = folderWith(t, {
    'many/many.c': module(`#include <linux/proc_fs.h>
#include <linux/seq_file.h>
static int show(struct seq_file *m, void *v)
{
WARN_ON(m->private);
return 0;
}
static int start(void)
{
struct proc_dir_entry *folder = proc_mkdir("many", NULL);
proc_create_single("1", 0, folder, show);
proc_create_single("2", 0, folder, show);
proc_create_single_data("3", 0, folder, show, folder);
return 0;
}
static void stop(void) { remove_proc_subtree("many", NULL); }
module_init(start);
module_exit(stop);`),
  });
  const run = await runCheck(t, ['many', ...preempt, '--grep', 'try'], { cwd });
  t.strictSame(run.defects, ['warning many.c: WARN_ON(m->private);']);
});

t.test('folders may be named in any order, and a wait for data and an exclusive open are correct', async (t) => {
  const cwd = folderWith(t, {
    'base/Makefile': 'all:\n\tfalse\n',
    'base/src/Makefile': 'obj-m := base.o\nccflags-y := -I$(PWD)/include\n',
    'base/src/include/answer.h': '#define ANSWER 42\n',
    'base/src/base.c': module('#include <answer.h>\nint answer = ANSWER;\nEXPORT_SYMBOL(answer);'),
    'user/user.c': module(`#include <linux/miscdevice.h>
#include <linux/fs.h>
extern int answer;
static atomic_t busy;
static DECLARE_WAIT_QUEUE_HEAD(queue);
static int take(struct inode *i, struct file *f) { return atomic_xchg(&busy, 1) ? -EBUSY : 0; }
static int give(struct inode *i, struct file *f) { atomic_set(&busy, 0); return 0; }
static ssize_t await(struct file *f, char __user *to, size_t n, loff_t *at)
{ return f->f_flags & O_NONBLOCK ? -EAGAIN : wait_event_interruptible(queue, !answer); }
static const struct file_operations fops = { .owner = THIS_MODULE, .open = take, .release = give, .read = await };
static struct miscdevice node = { .minor = MISC_DYNAMIC_MINOR, .name = "patient", .fops = &fops };
module_misc_device(node);`),
  });
  const run = await runCheck(t, ['user', 'base', ...preempt, '--effort', 'quick'], { cwd });
  t.strictSame([run.exitCode, run.defects], [0, []]);
  t.equal(run.named('read /dev/patient').status, 'pass');
  t.match(readFileSync(join(run.out, run.named('read /dev/patient').log), 'utf8'), /from patient: EINTR/);
  t.match(run.named('fail each allocation'), { status: 'skip', message: /^needs CONFIG_FAILSLAB=y/ });
  t.notMatch(run.notes, /O_NONBLOCK/);
});

t.test('a module that does not build or load fails, with what to do', async (t) => {
  const cwd = folderWith(t, {
    'old/old.c': module(`#include <linux/timer.h>\nstatic struct timer_list t;\n${life('return del_timer_sync(&t);')}`),
    'net/net.c': module(`void no_such_lock(void);\n${life('no_such_lock(); return 0;')}`),
    'absent/absent.c': module(life('pr_err("no card\\n"); return -ENODEV;')),
  });
  const run = await runCheck(t, ['old', 'net', 'absent', ...preempt], { cwd });
  t.equal(run.exitCode, 1);
  t.match(run.defects, [
    /hint: since Linux 6\.15, .* use timer_delete\(\) and timer_delete_sync\(\)/,
    /hint: no_such_lock: not exported by Linux /,
    /ENODEV\nkernel: no card\nhint: .*--param/,
  ]);

  const shards = [];
  for (const shard of ['1/2', '2/2'])
    shards.push(await runCheck(t, ['old', 'absent', ...preempt, '--shard', shard], { cwd }));
  t.strictSame(shards[1].results.cells, [{ profile: 'preempt' }], 'a matrix can tell whose results these are');
  t.match(shards[1], { exitCode: 1, defects: [/del_timer_sync/] }, 'no shard passes over what it could not build');
  const merge = (...runs) => kernrig(['report', ...runs.map(({ out }) => out)], { cwd });
  t.match(await merge(...shards), { exitCode: 1, stdout: /3 failed/ });
  const other = await runCheck(t, ['net', ...preempt, '--shard', '2/2'], { cwd });
  t.match(await merge(shards[0], other), { exitCode: 2, stderr: /no results for shard 2\/2/ }, 'of another list');
});

t.test('a wrong call is refused, and overwrites nothing', async (t) => {
  const cwd = folderWith(t, { 'empty/README': '', 'mine.yaml': 'mine', 'bad.yaml': 'allow: [{ kind: lek }]' });
  const refusals = [
    [['nowhere'], /nowhere: no such folder/],
    [['empty'], /empty holds no Kbuild, Makefile or C file/],
    [[join(notebook, 'notebook.c')], /is a file; name the folder/],
    [[notebook, '--param', 'loud'], /--param must be NAME=VALUE/],
    [[notebook, '--baseline', 'bad.yaml'], /bad\.yaml:1:17: .*did you mean "leak"/],
    [[notebook, '--save-suite', 'mine.yaml'], /exists already/],
    [[notebook, '--save-baseline', 'mine.yaml'], /exists already/],
  ];
  for (const [args, stderr] of refusals) {
    const run = await runCheck(t, args, { cwd });
    t.match([run.exitCode, run.results.complete, run.stderr], [2, false, stderr], args.join(' '));
  }
  t.equal(readFileSync(join(cwd, 'mine.yaml'), 'utf8'), 'mine');
});
