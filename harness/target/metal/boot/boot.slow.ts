import t from 'tap';
import { packageFile } from '../../../base/package-files.js';
import { assertPassed, folderWith, kernrig } from '../../../testing/cli.js';
import { assertHarm, assertSteps, contractSuites } from '../../../testing/contract/contract.js';
import { planted } from '../../../testing/planted-patches.js';
import { pauseStep, projectWith, sampleStep, startRun } from '../../../testing/stand-in/runs.js';
import { standInCmdline, standInOptions, startStandIn } from '../../../testing/stand-in/stand-in.js';

// The first two tests build the timing and defconfig profiles, each a whole default kernel.
const booting = { mode: 'boot', kconfig: standInOptions, cmdline: standInCmdline };
const onLab = ['--target', 'lab'];
const trivial = 'tests: [{ name: t, steps: [run: "true"] }]';

t.test('on a runner that systemd starts', async (t) => {
  const standIn = await startStandIn(t, folderWith(t), { systemd: true });
  const before = await standIn.boot();
  const disks = `kind: timing
tests:
  - name: no disk is touched
    steps:
      - run: grep -c nvme /proc/mounts || true; awk '{ print $5 }' /sys/block/nvme0n1/stat
        expect: { stdout: "0\\n0" }`;
  const shipped = ['switches.yaml', 'finish-task-switch.yaml'].map((name) => packageFile('suites/timing', name));
  const lab = standIn.runner({ ...booting, host: 'tester@stand-in' });
  const run = await startRun(t, lab, { suite: disks, args: ['suites', ...shipped] }).ended;
  assertPassed(t, run);
  t.equal(new Set(run.results.tests.map(({ target }) => target.boot)).size, 1, 'the timing suites share one boot');
  const { kernel, target, metrics } = run.named('two processes');
  t.match(kernel, { profile: 'timing' });
  t.match(target, { name: 'lab', virtual: true, cmdline: /^kernrig\.nonce=\w{32} .*isolcpus=\S+,1 / });
  const held = Object.fromEntries(target.quiet.map(({ name, held }) => [name, held]));
  t.match(held, { pinning: true, aslr: true, isolation: true });
  t.match(metrics[0], { clock: 'wall', rehearsal: true });
  t.not(await standIn.boot(), before, 'it is back on its own kernel');
  t.notMatch(standIn.console(), /Emergency Remount|EXT4-fs.*recovery/, 'which had gone down in good order');
});

t.test('on a runner with a plain init', async (t) => {
  const standIn = await startStandIn(t, folderWith(t));
  const lab = standIn.runner(booting);

  await t.test('it runs the steps of the contract', async (t) => {
    assertSteps(t, await startRun(t, lab, { args: [contractSuites.steps, ...onLab] }).ended, 'lab');
  });

  await t.test('it finds the harm of the contract, each on a boot of its own', async (t) => {
    const run = await startRun(t, lab, { args: [contractSuites.harm, ...onLab] }).ended;
    assertHarm(t, run, 'lab');
    t.match(run.results.tests[0].kernel, { profile: 'defconfig' }, 'a functional suite gets a kernel that can warn');
    t.equal(new Set(run.results.tests.map(({ target }) => target.boot)).size, 3);
  });

  await t.test('validate boots each side anew for each round, and judges no time of a virtual machine', async (t) => {
    const suite = `kind: timing\ntests: [{ name: t, steps: [${sampleStep}] }]`;
    const files = { 'one.patch': planted.comment };
    const run = await startRun(t, lab, { command: 'validate', suite, files, args: ['one.patch', '--rounds', '5'] })
      .ended;
    t.match(run, { exitCode: 0, results: { comparisons: [{ base: 7, patched: 7, verdict: 'inconclusive' }] } });
    t.equal(run.stderr.match(/booting \S+ on lab/g).length, 10);
  });

  await t.test('a second user waits for a booted runner, which comes back when its host is killed', async (t) => {
    const first = startRun(t, lab, { suite: `timeout: 1h\ntests: [{ name: t, steps: [${pauseStep}] }]`, args: onLab });
    await first.paused();
    const second = startRun(t, standIn.runner({ mode: 'as-is' }), { suite: trivial, args: onLab });
    await second.said(/waiting for the runner lab, which is leased to \S+@.*, pid \d+/);
    first.kill('SIGKILL');
    const run = await second.ended;
    assertPassed(t, run);
    t.match(run.named('t').kernel.release, /cloud/);
  });

  await t.test('one that is cut off is an error, keeps its samples, and is reset', async (t) => {
    const suite = `timeout: 1h\ntests: [{ name: cut, steps: [${sampleStep}, ${pauseStep}, run: "true"] }]`;
    const run = startRun(t, { ...lab, lease: '30s', timeout: '2m' }, { suite, args: onLab });
    await run.paused();
    await standIn.cable(false);
    run.resume();
    const { named, exitCode, stderr, results } = await run.ended;
    t.match(named('cut'), { status: 'error', message: /link to the runner lab was lost/, metrics: [{ samples: [7] }] });
    t.match({ exitCode, stderr, results }, { exitCode: 3, stderr: /resetting it/, results: { complete: true } });
  });

  await t.test('a kernel that panics as it boots fails its tests, and one with no network is an error', async (t) => {
    const twice = 'tests: [{ name: t$n, for: { n: [1, 2] }, steps: [run: "true"] }]';
    const cmdlines = ['rdinit=/bin/false', 'initcall_blacklist=vmxnet3_init_module'];
    const args = [...onLab, ...cmdlines.flatMap((words) => ['--cmdline', words])];
    const { results, stderr } = await startRun(t, lab, { suite: twice, args }).ended;
    const panicked = { status: 'fail', message: /^the kernel did not boot/, findings: [{ kind: 'panic' }] };
    const unreached = { status: 'error', message: /no network card .*add its driver, vmxnet3/ };
    t.match(results, { complete: true, tests: [panicked, panicked, unreached, unreached] });
    t.equal(stderr.match(/booting/g).length, 2, 'each is tried once');
  });
});

// Debian's cloud kernel has a driver for none of QEMU's watchdogs, so this runner's own kernel is the timing one.
t.test('a watchdog brings back a runner whose kernel never gets to its init', async (t) => {
  // These are a runner's options in the same order, so that the cached kernel is reused.
  const profile = {
    extends: 'timing',
    fragments: packageFile('kernel-configs/runner.config'),
    optional: packageFile('kernel-configs/runner-optional.config'),
    kconfig: standInOptions,
  };
  const cwd = projectWith(t, { host: 'local' }, { 'kernel-configs/timing.yaml': JSON.stringify(profile) });
  const built = await kernrig(['build', '--profile', 'timing'], { cwd });
  const standIn = await startStandIn(t, folderWith(t), { kernel: built.stdout });
  const before = await standIn.boot();
  const { reset: _, ...lab } = standIn.runner({ ...booting, watchdog: true, timeout: '2m' });
  // This kernel never drives the watchdog, and waits for a disk that never appears.
  const stuck = 'rdinit=/none root=/dev/none rootwait initcall_blacklist=esb_driver_init';
  const args = [...onLab, '--cmdline', 'fed', '--cmdline', stuck];
  const suite = 'tests: [{ name: t, steps: [run: pidof watchdog] }]';
  const { results } = await startRun(t, lab, { suite, args }).ended;
  t.match(results, { complete: true, tests: [{ status: 'pass' }, { status: 'fail', message: /did not boot/ }] });
  t.not(await standIn.boot(), before);
});
