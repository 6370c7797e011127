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

t.test('gdb has the symbols of the kernel and of a module, however often it is loaded', async (t) => {
  const { expect, type, ended } = await onTerminal(t, ['shell', 'suite.yaml', '--gdb'], files);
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

t.test('gdb stops on the line that causes a report, and after the step', async (t) => {
  const input = ['guest ls -a', 'continue', 'print text', 'backtrace', 'continue', 'guest ls', 'quit', ''].join('\n');
  const args = ['shell', 'suite.yaml', '--config', packageFile('kernrig.yaml'), '--gdb', '--grep', 'warns'];
  const { all, exitCode } = await kernrig(args, { cwd: folderWith(t, files), stdin: 'pipe', input, all: true });
  t.match(all, /\.\n\.\.\n(?!one)/, 'the test waited for "continue"');
  t.match(all, /making a report\n#\d+ .* set_warn .*greeter.c:18\n18\s+WARN/);
  t.match(all, /\$1 = .*"now\\n"/);
  t.match(all, /set_warn .*\n#\d+ .* param_attr_store /);
  t.match(all, /stopped after step 2[\s\S]*one\n(?!three)/);
  t.equal(exitCode, 1, all);
});
