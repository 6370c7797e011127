import t from 'tap';
import { capture } from '../../host/subprocess.js';
import { assertPassed, kernrig } from '../../testing/cli.js';
import { assertHarm, assertSteps, contractSuites } from '../../testing/contract/contract.js';
import { startNewerStandIn } from '../../testing/stand-in/newer.js';
import { projectWith, startRun } from '../../testing/stand-in/runs.js';
import { standInCmdline, standInOptions } from '../../testing/stand-in/stand-in.js';

const kernels = {
  // Debian's own kernel needs no build, and has the network card's driver and those of a userland as modules.
  trixie: { args: ['--kernel', 'prebuilt'], userland: 'host' },
  // This profile starts from nothing, so it has only what kernrig adds for a runner.
  sid: { args: ['--kernel', 'debian:6.1', '--profile', 'preempt'], kconfig: standInOptions, userland: 'busybox' },
};

const machineSuite = (userland) => `
userland: ${userland}
timeout: 10m
tests:
  - name: both CPUs run in x2APIC mode
    steps:
      - run: cat /sys/devices/system/cpu/online; dmesg | grep -i x2apic
        expect: { stdout: { matches: '^0-1\\n[^]*Enabled IRQ remapping in x2apic mode' } }`;

for (const [suite, { args, kconfig, userland }] of Object.entries(kernels)) {
  t.test(`with the OpenSSH of ${suite} on both ends`, async (t) => {
    const { standIn, env } = await startNewerStandIn(t, suite);
    const lab = standIn.runner({ mode: 'boot', cmdline: `${standInCmdline} preempt=full`, kconfig });
    const doctor = () => kernrig(['doctor', '--target', 'lab'], { cwd: projectWith(t, lab), env });
    const run = (path, files) => startRun(t, lab, { args: [path, '--target', 'lab', ...args], files, env }).ended;
    const [client] = /OpenSSH_1\d\.\d+/.exec(await capture('sh', ['-c', 'ssh -V 2>&1'], { env }));
    t.match(await standIn.run('/usr/sbin/sshd -V 2>&1'), client, client);
    t.match(await standIn.run('dmesg'), 'x2apic enabled');

    await t.test('doctor tries the sshd, and fails if one of its helpers does not run', async (t) => {
      t.match((await doctor()).stdout, '✓ it has kexec, and its sshd works');
      // This ldd leaves out a library that the helpers need, and that sshd itself does not.
      const ldd = '/usr/local/sbin/ldd';
      await standIn.run(`printf '#!/bin/sh\\n/usr/bin/ldd "$@" | grep -v libpam\\n' >${ldd}; chmod +x ${ldd}`);
      const broken = await doctor();
      await standIn.run(`rm ${ldd}`);
      t.match(broken, { exitCode: 3, stdout: /✗ cannot pack its sshd .*accepts no connection.*libpam/s });
    });

    await t.test('a kernel under test runs the steps of the contract', async (t) => {
      const before = await standIn.boot();
      assertSteps(t, await run(contractSuites.steps), 'lab');
      t.not(await standIn.boot(), before, 'it is back on its own kernel');
    });

    await t.test(`it keeps x2APIC, and has the userland ${userland}`, async (t) => {
      const ended = await run('machine.yaml', { 'machine.yaml': machineSuite(userland) });
      assertPassed(t, ended);
      t.match(ended.results.tests, [{ status: 'pass' }]);
    });

    await t.test('it finds the harm of the contract', async (t) => {
      assertHarm(t, await run(contractSuites.harm), 'lab');
    });
  });
}
