import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { cacheFolder } from '../../build/cache/location.js';
import { assertDefects, runCheck } from '../../testing/check.js';
import { folderWith, kernrig } from '../../testing/cli.js';

// Code that others wrote, from the default kernel's source and from Debian.

const built = await kernrig(['build', '--profile', 'debug', '--config', packageFile('kernrig.yaml')]);
t.equal(built.exitCode, 0, 'the kernel builds', { stderr: built.stderr });
const trees = join(cacheFolder().folder, 'trees');
const source = readdirSync(trees)
  .map((name) => join(trees, name, 'src'))
  .find((folder) => existsSync(join(folder, 'samples/hung_task/hung_task_tests.c')));

/** A folder of the kernel's source, or one of its files alone in a folder. */
function copyOf(t, path) {
  const folder = folderWith(t);
  cpSync(join(source, path), path.endsWith('.c') ? join(folder, basename(path)) : folder, { recursive: true });
  return folder;
}

const correct = [
  ['samples/kobject'],
  ['samples/kfifo'],
  ['drivers/char/hangcheck-timer.c'],
  ['drivers/char/ttyprintk.c'],
  ['drivers/misc/dummy-irq.c', '--param', 'irq=5'],
  ['drivers/net/dummy.c'],
  ['drivers/uio/uio.c'],
  ['drivers/watchdog/softdog.c'],
];
for (const [path, ...flags] of correct) {
  t.test(`${path} has no defect`, async (t) => {
    const { exitCode, defects } = await runCheck(t, [copyOf(t, path), ...flags]);
    t.strictSame([exitCode, defects], [0, []]);
  });
}

t.test('a watchdog that may not be stopped has no defect', async (t) => {
  const folder = copyOf(t, 'drivers/watchdog/softdog.c');
  const run = await runCheck(t, [folder, '--param', 'nowayout=1', '--grep', 'feed and stop']);
  t.match(run, { exitCode: 0, stdout: /nowayout is set/ });
});

t.test('a defect in a watchdog that may not be stopped is reported', async (t) => {
  const folder = copyOf(t, 'drivers/watchdog/softdog.c');
  const file = join(folder, 'softdog.c');
  writeFileSync(
    file,
    readFileSync(file, 'utf8').replace(/^static int softdog_ping\(.*\n\{\n/m, '$&\tWARN_ON_ONCE(1);\n'),
  );
  const { exitCode, defects, stdout } = await runCheck(t, [folder, '--param', 'nowayout=1', '--grep', 'feed and stop']);
  t.match({ exitCode, defects }, { exitCode: 1, defects: [/WARN_ON_ONCE\(1\)/] });
  t.match(stdout, /, 1 failed/);
});

t.test('the example of a PCI driver gets its device, and has no defect', async (t) => {
  const { exitCode, defects, notes } = await runCheck(t, [packageFile('examples/edu')]);
  t.strictSame([exitCode, defects], [0, []]);
  t.match(notes, /it makes \d files, 1 driver/);
});

t.test('samples/kmemleak leaks, as it is meant to', async (t) => {
  const { defects } = await runCheck(t, [copyOf(t, 'samples/kmemleak'), '--grep', 'load and unload']);
  t.ok(defects.length >= 10, 'each line is a defect');
  for (const defect of defects) t.match(defect, /^leak kmemleak-test\.c: .*alloc/);
});

/** The defect in Debian 12's version of each module. */
const packaged = {
  // QBUF moves a buffer that a REQBUFS beside it has just taken off the list.
  v4l2loopback: ['bug', 'list_move_tail(&buf->list_head'],
  // After a malformed argument, both the parser and its caller free the arguments.
  'acpi-call': ['bug', 'kfree(args)'],
};
for (const [name, defect] of Object.entries(packaged)) {
  t.test(`${name}, on Debian's kernel`, async (t) => {
    const cwd = folderWith(t);
    await execa('apt-get', ['download', `${name}-dkms`], { cwd });
    await execa('dpkg', ['-x', readdirSync(cwd)[0], '.'], { cwd });
    const folder = join(cwd, 'usr/src', readdirSync(join(cwd, 'usr/src'))[0]);
    const run = await runCheck(t, [folder, '--kernel', 'prebuilt:linux-image-amd64', '--seed', '1']);
    t.equal(run.exitCode, 1);
    assertDefects(t, run, [defect]);
  });
}
