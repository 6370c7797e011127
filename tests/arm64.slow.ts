import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { assertPassed, runPaths } from '../harness/testing/cli.js';
import { startPodman } from '../harness/testing/podman.js';

// To save a kernel build, one kernel tests both arm64 and the shipped container, which also builds the modules
// and programs.
const { env, stop } = await startPodman();
t.teardown(stop);
const run = (t, ...paths) =>
  runPaths(
    t,
    paths.map((path) => packageFile(path)),
    ['--arch', 'arm64', '--toolchain', 'container:gcc'],
    { env },
  );

for (const subject of ['mysyscall', 'mutex', 'kxo', 'fibdrv']) {
  t.test(`${subject} on arm64`, async (t) => {
    const ended = await run(t, `suites/${subject}`);
    assertPassed(t, ended);
    t.match(ended.results.tests[0].kernel, { arch: 'arm64', toolchain: /^aarch64-linux-gnu-gcc \S+ in image / });
    t.notMatch(ended.stderr, /warning:/, 'what it built has no warning');
  });
}

t.test('crashes and hangs are found on their lines, with no NMI', async (t) => {
  assertPassed(t, await run(t, 'suites/faults/crash.yaml', 'suites/faults/hangs.yaml'));
});
