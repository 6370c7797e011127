import { dirname, join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { folderWith, withResults } from '../../testing/cli.js';
import { tinyProject } from '../../testing/tiny-kernel.js';
import { readProject } from './project.js';

// Never edit this fixture. It has every key of the first release, and every later release must read it the same way.
t.test('a kernrig.yaml of version 1 opens whole', async (t) => {
  const folder = packageFile('harness/spec/project/fixtures/version-1');
  const { kernel, patches, mirrors, toolchains, runners, matrix } = readProject(join(folder, 'kernrig.yaml'));
  t.equal(kernel.text, 'next');
  t.same(patches, [join(folder, 'greet.patch')]);
  t.same(mirrors, {
    next: '/srv/git/linux-next.git',
    mainline: join(folder, 'linux.git'),
    stable: 'file:///srv/git/linux-stable.git',
  });
  t.hasStrict(toolchains, {
    pinned: { image: 'my-gcc:14', compiler: 'gcc-14' },
    own: { dockerfile: join(folder, 'Dockerfile') },
    newer: { compiler: 'clang-19' },
  });
  t.hasStrict(runners, [
    {
      ...{ name: 'lab', host: 'root@lab1', mode: 'boot', ssh: ['-i', './ci-key'] },
      ...{ kconfig: [{ name: 'IGB', value: 'y' }], cmdline: 'nosmt', watchdog: true, cpu: 3 },
      ...{ console: 'cat /dev/ttyUSB0', reset: 'pdu cycle 1', lease: 30_000, timeout: 600_000 },
    },
    { name: 'desk', host: 'ssh://me@desk:2222', mode: 'as-is', lease: 60_000, timeout: 300_000 },
    { name: 'here', host: 'local', mode: 'as-is', allow: ['modules', 'tuning'] },
  ]);
  t.same(matrix, {
    kernel: ['next', 'v6.12.30'],
    arch: ['x86_64', 'arm64'],
    toolchain: ['gcc', 'pinned'],
    profile: ['preempt', 'debug'],
    cmdline: ['', 'nokaslr'],
    exclude: [{ kernel: 'v6.12.30', arch: 'arm64' }],
    include: [{ kernel: 'mainline', profile: 'kcsan' }],
    shards: 2,
  });
});

t.test(
  "a functional suite that names no profile gets debug or the project's, and a timing suite preempt",
  async (t) => {
    const skipped = 'tests: [{ name: t, requires: { kernel: ">2" }, steps: [run: "true"] }]';
    const suites = {
      'suites/a.yaml': skipped,
      'suites/b.yaml': `kind: timing\n${skipped}`,
      'suites/c.yaml': `profile: preempt\n${skipped}`,
    };
    for (const [line, profile] of [
      ['', 'debug'],
      ['profile: kcsan', 'kcsan'],
    ]) {
      const { root, start, build } = tinyProject(t, { ...suites, 'kernrig.yaml': `kernel: ./linux\n${line}` });
      const built = await build();
      t.match(built.stderr, `building the ${profile} kernel`);
      t.match((await start(['cache', 'key', 'suites/a.yaml'])).stdout, dirname(built.stdout));
      const { results } = await withResults(start(['run', '--target', 'qemu', '--out', 'out']), join(root, 'out'));
      t.strictSame(
        results.tests.map(({ kernel }) => kernel.profile),
        [profile, 'preempt', 'preempt'],
      );
    }
    const misspelt = join(folderWith(t, { 'kernrig.yaml': 'profile: debg' }), 'kernrig.yaml');
    t.throws(() => readProject(misspelt), { message: /did you mean "debug"/ });
  },
);
