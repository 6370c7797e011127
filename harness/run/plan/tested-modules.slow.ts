import t from 'tap';
import { assertPassed, runSuite } from '../../testing/cli.js';

const args = ['--kernel', 'prebuilt:linux-image-amd64'];

t.test("the kernel's own module is unloaded after the modules that depend on it", async (t) => {
  const suite = `modprobe: [vfat, { module: fat, tested: true }, { module: dummy, tested: true, params: { numdummies: 2 } }]
tests:
  - name: stays loaded during the steps
    steps:
      - run: grep vfat /proc/filesystems && test -e /sys/class/net/dummy1
  - name: can be loaded again
    steps:
      - unload: dummy
      - load: { module: dummy, params: { numdummies: 3 } }
      - run: test -e /sys/class/net/dummy2
`;
  assertPassed(t, await runSuite(t, suite, { args }));
});

t.test('a module that stays in use fails the test', async (t) => {
  const suite = `modprobe: [{ module: configfs, tested: true }]
tests: [{ name: mounts, steps: [run: mount -t configfs none /sys/kernel/config] }]`;
  const { results } = await runSuite(t, suite, { args });
  t.match(results.tests[0], { status: 'fail', message: /configfs cannot be unloaded/ });
});

t.test('mistakes are refused', async (t) => {
  const mistakes = {
    '{ module: unix, tested: true }': /unix cannot be "tested", because it is built into this kernel/,
    '{ module: dummy, tested: true, params: { numdumies: 1 } }': /no parameter "numdumies"; did you mean "numdummies"/,
  };
  for (const [entry, pattern] of Object.entries(mistakes)) {
    const run = await runSuite(t, `modprobe: [${entry}]\ntests: [{ name: t, steps: [run: ls] }]`, { args });
    t.match([run.exitCode, run.stdout + run.stderr], [2, pattern], entry);
  }
});
