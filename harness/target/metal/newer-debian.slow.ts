import t from 'tap';
import { capture } from '../../host/subprocess.js';
import { kernrig } from '../../testing/cli.js';
import { assertHarm, assertSteps, contractSuites } from '../../testing/contract/contract.js';
import { startNewerStandIn } from '../../testing/stand-in/newer.js';
import { projectWith, startRun } from '../../testing/stand-in/runs.js';
import { standInCmdline, standInOptions } from '../../testing/stand-in/stand-in.js';

// Debian's own kernel needs no build, and has the network card's driver and those of a userland as modules.
const prebuilt = ['--kernel', 'prebuilt'];

const machineSuite = (userland) => `
userland: ${userland}
timeout: 10m
tests:
  - name: both CPUs run in x2APIC mode
    steps:
      - run: cat /sys/devices/system/cpu/online; dmesg | grep -i x2apic
        expect: { stdout: { matches: '^0-1\\n[^]*Enabled IRQ remapping in x2apic mode' } }`;

function assertRan(t, { exitCode, results, stderr }) {
  t.match({ exitCode, tests: results?.tests }, { exitCode: 0, tests: [{ status: 'pass' }] }, 'it passes', { stderr });
}

for (const suite of ['trixie', 'sid']) {
  t.test(`with the OpenSSH of ${suite} on both ends`, async (t) => {
    const { standIn, env } = await startNewerStandIn(t, suite);
    const lab = standIn.runner({ mode: 'boot', cmdline: `${standInCmdline} preempt=full` });
    const doctor = () => kernrig(['doctor', '--target', 'lab'], { cwd: projectWith(t, lab), env });
    const files = { 'host.yaml': machineSuite('host'), 'busybox.yaml': machineSuite('busybox') };
    const run = (path, kernel = prebuilt, runner = lab) =>
      startRun(t, runner, { args: [path, '--target', 'lab', ...kernel], files, env }).ended;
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

    await t.test("it keeps x2APIC, and has the host's files", async (t) => {
      assertRan(t, await run('host.yaml'));
    });

    await t.test('a profile that starts from nothing gets what the sshd and x2APIC need', async (t) => {
      const lean = ['--kernel', 'debian:6.1', '--profile', 'preempt'];
      assertRan(t, await run('busybox.yaml', lean, { ...lab, kconfig: standInOptions }));
    });

    await t.test('it finds the harm of the contract', async (t) => {
      assertHarm(t, await run(contractSuites.harm), 'lab');
    });
  });
}
