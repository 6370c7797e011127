// It needs gdb, which the set-up does not install.
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { folderWith, greeter, kernrig } from '../../testing/cli.js';
import { onTerminal } from '../../testing/terminal.js';

const warn = 'echo now > /sys/module/greeter_test/parameters/warn';
const files = {
  'suite.yaml': `
modules: [${greeter}]
tests:
  - name: warns
    steps: [run: touch one, run: "${warn}", run: touch three]
`,
};

/** Pipes commands to gdb, for the test "warns" of a suite. */
function scripted(t, profile, files, commands) {
  const args = ['shell', 'suite.yaml', '--config', packageFile('kernrig.yaml'), '--profile', profile];
  const input = [...commands, 'quit', ''].join('\n');
  return kernrig([...args, '--gdb', '--grep', 'warns'], { cwd: folderWith(t, files), stdin: 'pipe', input, all: true });
}

for (const profile of ['preempt', 'debug']) {
  t.test(`on ${profile}, gdb has the symbols of the kernel and of a module, however often it is loaded`, async (t) => {
    const { expect, type, ended } = await onTerminal(t, ['shell', 'suite.yaml', '--gdb', '--profile', profile], files);
    const ask = async (command) => {
      type(`${command}\r`);
      return (await expect(/^[\s\S]*?\(gdb\) /))[0];
    };
    await expect(/\(gdb\) /);
    t.match(await ask('print whom'), '"kernel"');
    await ask('break greeter_init');
    t.match(
      await ask('guest rmmod greeter_test; insmod /lib/modules/greeter_test.ko whom=again; exit 3'),
      /greeter_init/,
    );
    t.match(await ask('print whom'), '"again"');
    t.match(await ask('backtrace'), /in do_one_initcall .* at \S*init\/main.c:\d+/);
    t.match(await ask('list greeter_exit'), 'goodbye');
    t.match(await ask('info source'), `Located in ${greeter}/greeter.c`);
    await ask('delete');
    t.match(await ask('continue'), 'exit status 3');

    type('continue\r');
    await expect(/Continuing/);
    type('\x03');
    await expect(/SIGINT[\s\S]*\(gdb\) /);
    t.match(await ask('guest echo $((6 * 7))'), /^42$/m, 'Ctrl-C stopped the guest, and not kernrig');
    type('quit\r');
    t.equal(await ended(), 0);
  });

  t.test(`on ${profile}, gdb stops on the line that causes a report, and after the step`, async (t) => {
    const commands = ['guest ls -a', 'continue', 'print text', 'backtrace', 'continue', 'guest ls'];
    const { all, exitCode } = await scripted(t, profile, files, commands);
    t.match(all, /\.\n\.\.\n(?!one)/, 'the test waited for "continue"');
    t.match(all, /making a report\n#\d+ .* set_warn .*greeter.c:18\n18\s+WARN/);
    t.match(all, /\$1 = .*"now\\n"/);
    t.match(all, /set_warn .*\n#\d+ .* param_attr_store /);
    t.match(all, /stopped after step 2[\s\S]*one\n(?!three)/);
    t.notMatch(all, /no symbols|no lx-|lacks the lx-/);
    t.notMatch(all, '=0x0 <', 'no symbol is at address 0');
    t.equal(exitCode, 1, all);
  });
}

t.test("gdb stops in the module's own code at a KASAN report, and has the kernel's types and commands", async (t) => {
  const files = {
    'suite.yaml': 'modules: [./stale]\ntests: [{ name: warns, steps: [run: cat /sys/module/stale/parameters/count] }]',
    'stale/stale.c': `#include <linux/module.h>
#include <linux/slab.h>
static int get(char *text, const struct kernel_param *param)
{
	atomic_t *count = kzalloc(sizeof(*count), GFP_KERNEL);

	kfree(count);
	OPTIMIZER_HIDE_VAR(count);
	return sprintf(text, "%d", atomic_read(count));
}
module_param_call(count, NULL, get, NULL, 0400);
static void stop(void) {}
module_exit(stop);
MODULE_DESCRIPTION("test");
MODULE_LICENSE("GPL");
`,
  };
  const lx = [
    'lx-ps',
    'lx-lsmod',
    'lx-dmesg',
    'lx-version',
    'lx-cmdline',
    'lx-iomem',
    'lx-mounts',
    'lx-device-list-bus virtio',
    'print $lx_current().comm',
  ];
  const { all } = await scripted(t, 'debug', files, ['print init_task.comm', 'continue', ...lx]);
  t.match(all, /\$1 = "swapper\/0/);
  t.match(all, /making a report\n#\d+ .*\bget .*stale\.c:9\n9\s+return sprintf/);
  t.match(all, /^0xffff\w+ +\d+ +cat$/m, 'lx-ps');
  t.match(all, /^0xffff\w+ stale +\d+/m, 'lx-lsmod');
  t.match(all, /^\[ *[\d.]+\] BUG: KASAN: slab-use-after-free/m, 'lx-dmesg');
  t.match(all, /Linux version \d.*\n.*kasan_multi_shot/s, 'lx-version and lx-cmdline');
  t.match(all, /: System RAM/, 'lx-iomem');
  t.match(all, /proc \/proc proc /, 'lx-mounts');
  t.match(all, /\$2 = "cat/);
  t.notMatch(all, /Python Exception|Traceback/);
  t.match(all, /dev virtio0:/, 'lx-device-list-bus');
});

t.test('kernrig says so if gdb missed the load of a module', async (t) => {
  const suite = `modules: [{ path: ${greeter}, load: false }]\ntests: [{ name: warns, steps: [load: greeter_test] }]`;
  const forget = 'python import gc; [it.delete() for it in gc.get_objects() if isinstance(it, ModuleLoads)]';
  const { all } = await scripted(t, 'preempt', { 'suite.yaml': suite }, [forget, 'continue']);
  t.match(all, 'gdb has no symbols for greeter_test');
});
