// kernrig on newer hosts. Each has only the packages that `kernrig doctor` asks for, and Debian's own Node.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { defaultArchitecture } from '../harness/base/architecture.js';
import { packageFile } from '../harness/base/package-files.js';
import { shellJoin } from '../harness/base/shell-line.js';
import { needsFor, openssl } from '../harness/host/checks.js';
import { cloneOfCheckout } from '../harness/testing/checkout.js';
import { assertPassed, folderWith, kernrig, withResults } from '../harness/testing/cli.js';
import { debianRoot } from '../harness/testing/debian-root.js';
import { sourceFiles, sourceTarball } from '../harness/testing/debian-source.js';
import { testGit } from '../harness/testing/git.js';

const needs = [...Object.values(needsFor(defaultArchitecture)).flat(), ...openssl];
const packages = [...needs.map((need) => need.packages.apt), 'apt', 'bubblewrap', 'nodejs', 'npm'];
const qemu = defaultArchitecture.qemu.program;

/** Each suite's further packages, and the oldest major version that its tools should have. */
const suites = {
  trixie: { more: [], versions: { [qemu]: 10, gcc: 14, node: 20 } },
  sid: { more: ['clang'], versions: { [qemu]: 11, gcc: 16, clang: 21, node: 24 } },
};

const hostOf = (t, suite) => debianRoot(t, suite, [...packages, ...suites[suite].more]);

const kernrigOn = (host, args, options) => host.run('node', [packageFile('bin/kernrig.js'), ...args], options);

/** Calls `start` with the arguments that put the results in a temporary folder, and reads them. */
function resultsOf(t, start) {
  const out = join(folderWith(t), 'out');
  return withResults(start(['--out', out]), out);
}

const assertQuiet = (t, stderr) =>
  t.notMatch(stderr, /^(?!npm ).*(warning:|deprecat)/im, 'no compiler, QEMU or Node warns');

function assertClean(t, run) {
  assertPassed(t, run);
  assertQuiet(t, run.stderr);
}

/** A folder for PATH with a suite's QEMU and busybox. The compiler stays this host's, so its kernels are reused. */
function guestToolsOf(t, { root, enter }) {
  const bin = folderWith(t);
  writeFileSync(join(bin, qemu), `#!/bin/sh\nexec ${shellJoin([...enter, qemu])} "$@"\n`, { mode: 0o755 });
  symlinkSync(join(root, 'usr/bin/busybox'), join(bin, 'busybox'));
  return bin;
}

for (const [suite, { versions }] of Object.entries(suites)) {
  t.test(`${suite}: the tools are new, and doctor accepts them`, async (t) => {
    const host = await hostOf(t, suite);
    for (const [tool, major] of Object.entries(versions)) {
      const { stdout } = await host.run(tool, ['--version']);
      t.ok(Number(/(\d+)\.\d+\.\d+/.exec(stdout)?.[1]) >= major, stdout.split('\n')[0]);
    }
    t.match(await kernrigOn(host, ['doctor']), { exitCode: 0, stderr: /^$/ });
  });

  t.test(`${suite}: check passes a sound module on the distribution's kernel`, async (t) => {
    const [host, cwd] = [await hostOf(t, suite), folderWith(t)];
    const args = ['check', packageFile('kmod/fibdrv'), '--kernel=prebuilt', '--effort=quick'];
    const run = await resultsOf(t, (out) => kernrigOn(host, [...args, ...out], { cwd }));
    assertClean(t, run);
    t.match(run.results.tests[0].detectors.join(), /alloc-tracking.*kfence.*slab-debug/);
    t.match(run.results.tests[0].kernel.source, /^prebuilt:linux-image-amd64 /);
  });

  t.test(`${suite}: with its QEMU and busybox, check finds the README's defect`, async (t) => {
    const env = { PATH: `${guestToolsOf(t, await hostOf(t, suite))}:${process.env.PATH}` };
    const args = ['check', packageFile('examples/memo'), '--config', packageFile('kernrig.yaml')];
    const { exitCode, stderr, results } = await resultsOf(t, (out) => kernrig([...args, ...out], { env }));
    t.equal(exitCode, 1, 'exit 1', { stderr });
    const failed = results.tests.filter(({ status }) => status === 'fail');
    t.match(failed, [{ findings: [{ kind: 'lockdep', file: 'memo.c', source: /mutex_lock_interruptible/ }] }]);
    t.equal(failed.length, 1);
  });
}

async function npmStart(t, suite, args) {
  const [host, cwd] = [await hostOf(t, suite), await cloneOfCheckout(t)];
  return resultsOf(t, (out) => host.run('npm', ['start', '--', ...args, ...out], { cwd }));
}

/** A patch that gives Debian's 6.1 the Makefiles of its first releases, which name no C standard for the boot code. */
async function withoutStandard(t) {
  const makefiles = ['arch/x86/Makefile', 'arch/x86/boot/compressed/Makefile'];
  const tree = await sourceFiles(t, '6.1', makefiles);
  const git = testGit(tree);
  await git('init');
  await git('add', '.');
  for (const path of makefiles.map((it) => join(tree, it)))
    writeFileSync(path, readFileSync(path, 'utf8').replaceAll('-std=gnu11', ''));
  writeFileSync(join(tree, 'old.patch'), `${await git('diff')}\n`);
  return join(tree, 'old.patch');
}

t.test("trixie: npm start in a fresh clone, on the distribution's kernel", async (t) => {
  const { results, stderr } = await npmStart(t, 'trixie', ['--kernel=prebuilt']);
  // Debian's kernel has neither full preemption nor HZ=100.
  const suitesWith = (...statuses) => [
    ...new Set(results.tests.filter(({ status }) => statuses.includes(status)).map(({ suite }) => suite)),
  ];
  t.strictSame([results.complete, suitesWith('fail', 'error')], [true, ['preemption']]);
  t.ok(
    suitesWith('pass').includes('mutex, schedules'),
    'instrumented modules load, although the kernel has MODVERSIONS',
  );
  assertQuiet(t, stderr);
});

t.test('sid: npm start in a fresh clone, on a kernel from before GCC defaulted to C23', async (t) => {
  const kernel = ['--kernel', await sourceTarball(t, '6.1'), '--patch', await withoutStandard(t)];
  assertClean(t, await npmStart(t, 'sid', kernel));
});

t.test('sid: npm start in a fresh clone, with Clang on the default kernel', async (t) => {
  assertClean(t, await npmStart(t, 'sid', ['--toolchain=clang']));
});

t.test('bookworm: Node 18, which Ubuntu 24.04 has too, gets one sentence', async (t) => {
  const host = await debianRoot(t, 'bookworm', ['nodejs']);
  const refusal = {
    exitCode: 3,
    stdout: /^$/,
    stderr: /^kernrig: this is Node 18\.[\d.]+; install Node 20\.\d+ or later.*$/,
  };
  t.match(await kernrigOn(host, ['doctor']), refusal, 'from the command');
  t.match(await host.run('sh', [packageFile('scripts/setup.sh')]), refusal, 'from the set-up of npm start');
});
