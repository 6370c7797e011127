import { appendFileSync, cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { assertPassed, folderWith, greeter, kernrig } from '../../testing/cli.js';
import { assertHarm, assertSteps, contractSuites } from '../../testing/contract/contract.js';
import { testGit } from '../../testing/git.js';
import { pauseStep, projectWith, sampleStep, startRun } from '../../testing/stand-in/runs.js';
import { startStandIn } from '../../testing/stand-in/stand-in.js';

const standIn = await startStandIn(t, folderWith(t));
const lab = standIn.runner({ mode: 'as-is' });
const onLab = ['--target', 'lab'];
const trivial = 'tests: [{ name: t, steps: [run: "true"] }]';

/** Reads everything that a run may change and must restore, once no lease daemon is running. */
const condition = () =>
  standIn.run(`mkdir -p /run/kernrig/work; flock /run/kernrig/lock true; cd /proc
    grep . sys/kernel/random/boot_id sys/kernel/randomize_va_space sys/kernel/*panic irq/*affinity irq/*/smp_affinity /etc/hostname
    cut -d' ' -f1 modules; cat mounts; ls /dev /run/kernrig/work 2>/dev/null; grep -las '98[7]' [0-9]*/cmdline; true`);

/** This suite pauses with the machine tuned, a module loaded and a daemon running. */
const interrupted = `kind: timing
modules: [${greeter}]
timeout: 1h
tests: [{ name: t, steps: [${sampleStep}, run: setsid sleep 987 &, ${pauseStep}, run: "true"] }]`;

t.test('doctor checks a runner', async (t) => {
  const doctor = (runner) => kernrig(['doctor', ...onLab], { cwd: projectWith(t, runner) });
  t.match(await doctor(standIn.runner({ mode: 'boot', reset: 'no-such-pdu cycle', watchdog: false })), {
    exitCode: 3,
    stdout: /✓ lab is reached.*virtual machine.*✓ pinning: CPU 1.*✓ it has kexec.*✓ the "console".*✗ .*no no-such-pdu/s,
  });
  t.match(await doctor(standIn.runner({ mode: 'boot', watchdog: true })), {
    exitCode: 3,
    stdout: /✗ .*no \/dev\/watchdog/,
  });
});

t.test('a runner that is not there, or not the one that is known, is an error', async (t) => {
  const run = (runner) => startRun(t, runner, { suite: trivial, args: onLab }).ended;
  t.match(await run({ host: 'ssh://127.0.0.1:1', mode: 'boot', ssh: ['-F', '/dev/null'] }), {
    exitCode: 3,
    stderr: /cannot reach the runner lab: .*Connection refused/,
  });
  const unknown = join(standIn.folder, 'no-hosts');
  writeFileSync(unknown, '');
  t.match(await run({ ...lab, ssh: ['-o', `UserKnownHostsFile=${unknown}`, ...lab.ssh] }), {
    exitCode: 3,
    stderr: /Host key verification failed/,
  });
});

t.test('it runs the steps of the contract, through sudo and in one boot, and is left as it was', async (t) => {
  const before = await condition();
  const run = await startRun(t, { ...lab, host: 'tester@stand-in' }, { args: [contractSuites.steps, ...onLab] }).ended;
  assertSteps(t, run, 'lab');
  const [boot, release] = [await standIn.boot(), (await standIn.run('uname -r')).trim()];
  for (const test of run.results.tests)
    t.match(test, { kernel: { release }, target: { boot }, notes: ['the runner lab is a virtual machine'] });
  t.equal(await condition(), before);
});

t.test('it is reached through a jump host, which here is the runner itself', async (t) => {
  const behind = { ...lab, host: 'tester@stand-in', ssh: [...lab.ssh, '-J', 'root@stand-in', '-p', '22'] };
  assertPassed(t, await startRun(t, behind, { suite: trivial, args: onLab }).ended);
});

t.test('a timing suite goes there by itself, and finds it quiet', async (t) => {
  await standIn.run('echo 2 >/proc/sys/kernel/randomize_va_space');
  const before = await condition();
  const quiet = `
      - run: cd /proc; cat sys/kernel/randomize_va_space irq/default_smp_affinity; grep allowed_list self/status | head -n 1
        expect: { stdout: "0\\n1\\nCpus_allowed_list:\\t1" }`;
  const suite = (more, test) => `kind: timing\n${more}\ntests:\n  - ${test}`;
  const files = {
    'suites/quiet.yaml': suite(
      'modprobe: [softdog]',
      `name: quiet\n    steps:${quiet}\n      - run: test -d /sys/module/softdog`,
    ),
    'suites/words.yaml': suite('cmdline: spectre_v2_user=on', '{ name: words, steps: [run: "true"] }'),
    'suites/many.yaml': suite('vm: { cpus: 4 }', '{ name: many, requires: { cpus: 4 }, steps: [run: "true"] }'),
    'suites/node.yaml': suite('files: { /tmp/../dev/note: node.yaml }', '{ name: node, steps: [run: "true"] }'),
  };
  const run = await startRun(t, lab, { files }).ended;
  t.match(run.named('quiet'), { status: 'pass', notes: [/virtual machine/, /^not quiet: turbo .*isolation/] });
  const held = Object.fromEntries(run.named('quiet').target.quiet.map(({ name, held }) => [name, held]));
  t.match(held, { pinning: true, aslr: true, turbo: false, governor: false, isolation: false });
  t.match(run.named('words'), { status: 'skip', message: /needs spectre_v2_user=on on the kernel's command line/ });
  t.match(run.named('many'), { status: 'skip', message: 'needs 4 CPUs, and the runner lab has 2' });
  t.match(run.named('node'), { status: 'fail', message: /cannot write .*EROFS/ });
  t.equal(await condition(), before);
  await standIn.run('echo 0 >/proc/sys/kernel/randomize_va_space');
});

t.test('what appears there between two tests is no leftover of the second', async (t) => {
  t.teardown(() => standIn.run('rm -f /dev/bystander'));
  const suite = `modules: [${greeter}]
tests:
  - { name: before, leftovers: true, steps: [run: "true"] }
  - { name: between, steps: [run: mknod /dev/bystander c 1 3] }
  - { name: after, leftovers: true, steps: [run: test -c /dev/bystander] }`;
  assertPassed(t, await startRun(t, lab, { suite, args: onLab }).ended);
});

t.test('bisect searches the history of a module there', async (t) => {
  const suite = 'modules: [../greeter]\ntests: [{ name: t, steps: [run: test ! -e /sys/module/greeter_test/version] }]';
  const cwd = projectWith(t, lab, { 'suites/suite.yaml': suite });
  const repository = join(cwd, 'greeter');
  cpSync(greeter, repository, { recursive: true });
  const [git, commits] = [testGit(repository), []];
  await git('init');
  for (const line of ['/* one */', '/* two */', 'MODULE_VERSION("1");', '/* four */']) {
    appendFileSync(join(repository, 'greeter.c'), `${line}\n`);
    await git('add', '--all');
    await git('commit', '--message', line);
    commits.push(await git('rev-parse', 'HEAD'));
  }
  const ends = ['--good', commits[0], '--bad', commits[3]];
  const run = await kernrig(['bisect', '--module', 'greeter', ...ends, '--repeat', '1', ...onLab], { cwd });
  t.match(run, { exitCode: 0, stdout: `${commits[2]} is the first bad commit` });
  t.match(run.stdout, 'on lab, a virtual machine');
  t.notMatch(run.stderr, 'the compiler differs');
});

t.test('a host that is killed leaves nothing behind', async (t) => {
  const before = await condition();
  const run = startRun(t, lab, { suite: interrupted });
  await run.paused();
  t.match(await standIn.run('cat /proc/irq/default_smp_affinity /proc/modules'), /^1\ngreeter_test /);
  run.kill('SIGKILL');
  await run.ended;
  t.equal(await condition(), before);
});

t.test('a second user waits, until the lease of a host that has frozen runs out', async (t) => {
  const before = await condition();
  const first = startRun(t, { ...lab, lease: '30s' }, { suite: interrupted });
  await first.paused();
  const alone = 'tests: [{ name: t, steps: [{ run: cat /proc/irq/default_smp_affinity, expect: { stdout: 3 } }] }]';
  const second = startRun(t, lab, { suite: alone, args: onLab });
  await second.said(/waiting for the runner lab, which is leased to \S+@.*, pid \d+/);
  first.kill('SIGSTOP');
  assertPassed(t, await second.ended);
  first.resume();
  first.kill('SIGCONT');
  t.match(await first.ended, { exitCode: 3, results: { tests: [{ status: 'error', metrics: [{ samples: [7] }] }] } });
  t.equal(await condition(), before);
});

t.test(
  'a link that is cut is an error, even where a hang is expected, and the run goes on once it is back',
  async (t) => {
    const before = await condition();
    const suite = `timeout: 1h
tests:
  - { name: cut, steps: [${sampleStep}, ${pauseStep}, { run: "true", timeout: 1s }], findings: { expect: [kind: hang] } }
  - { name: next, steps: [run: "true"] }`;
    const run = startRun(t, { ...lab, lease: '30s' }, { suite, args: onLab });
    await run.paused();
    await standIn.cable(false);
    t.teardown(() => standIn.cable(true));
    run.resume();
    await run.said(/waiting for lab to be back/);
    await standIn.cable(true);
    const { named, exitCode } = await run.ended;
    t.match(named('cut'), { status: 'error', message: /link to the runner lab was lost/, metrics: [{ samples: [7] }] });
    t.strictSame(named('cut').findings, []);
    t.match(named('next'), { status: 'pass' });
    t.equal(exitCode, 3);
    t.equal(await condition(), before);
  },
);

t.test('it finds the harm of the contract, and is rebooted after each', async (t) => {
  const run = await startRun(t, lab, { args: [contractSuites.harm, ...onLab] }).ended;
  assertHarm(t, run, 'lab');
  t.equal(new Set([...run.results.tests.map(({ target }) => target.boot), await standIn.boot()]).size, 4);
});

t.test('a CPU that is stuck without preemption fails its test, and the runner comes back with no reset', async (t) => {
  const before = await standIn.boot();
  const suite = `modules: [{ path: ${packageFile('kmod/faults')}, load: false }]
timeout: 1h
tests:
  - name: stuck
    steps:
      - load: fault_hang
      - run: echo none >/sys/kernel/debug/sched/preempt; echo >/dev/fault-spin`;
  const { reset: _, ...unaided } = lab;
  const run = await startRun(t, unaided, { suite, args: onLab }).ended;
  t.match(run, { exitCode: 1, results: { complete: true, tests: [{ findings: [{ kind: 'stall' }] }] } });
  t.not(await standIn.boot(), before);
});
