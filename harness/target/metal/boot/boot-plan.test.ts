import t from 'tap';
import { obstaclesOf, permits } from '../fitness.js';
import { consoleOf } from '../leased-boot.js';
import { replayableRoutes } from './boot-image.js';
import { checkSeccomp, runnerCmdline } from './kexec.js';

const cpus = Array.from({ length: 96 }, (_, cpu) => cpu);
const found = { machine: 'x86_64', missing: [], cpus, cmdline: 'root=/dev/sda ro console=tty0 console=ttyS1,115200' };
const boot = { mode: 'boot', allow: [] };

t.test('the machine that runs kernrig is never booted, and is changed only as far as it allows', async (t) => {
  const own = { ...found, ownMachine: true };
  t.strictSame(obstaclesOf(boot, found), []);
  t.match(obstaclesOf({ ...boot, allow: ['modules', 'tuning'] }, own), [/never rebooted/]);
  const permitted = (allow, machine) => ['modules', 'tuning'].filter((what) => permits({ allow }, machine, what));
  t.strictSame(permitted([], own), []);
  t.strictSame(permitted(['tuning'], own), ['tuning']);
  t.strictSame(permitted([], found), ['modules', 'tuning']);
});

t.test('a runner needs kexec only to boot', async (t) => {
  const lacking = { ...found, missing: ['kexec'], kexecObstacle: 'its kernel is locked down' };
  t.match(obstaclesOf(boot, lacking), [/install kexec-tools/, /cannot kexec: its kernel is locked down/]);
  t.strictSame(obstaclesOf({ mode: 'as-is' }, lacking), []);
});

t.test('a kernel under test keeps the console, and isolates a CPU that it has', async (t) => {
  const kernel = { config: new Map([['NR_CPUS', '64']]) };
  const words = (spec, asked, isolate) => runnerCmdline(spec, found, kernel, asked, isolate);
  t.match(words({ cmdline: 'a' }, 'b', true), /^console=tty0 console=ttyS1,115200 rdinit=.* isolcpus=\S+,63 a b$/);
  t.match(words({ cpu: 5 }, '', true), /isolcpus=\S+,5$/);
  t.strictSame(words({}, 'isolcpus=2', true).match(/isolcpus=\S+/g), ['isolcpus=2']);
  t.notMatch(words({}, '', false), /isolcpus|root=/);
});

t.test('a kernel without seccomp is refused only if the sshd needs it', async (t) => {
  const check = (openssh, ...options) =>
    checkSeccomp({ name: 'lab' }, { release: '7.3.0', config: new Set(options) }, { openssh });
  for (const version of ['10.4', '10.10', '11.0']) t.throws(() => check(version), /build it with CONFIG_SECCOMP=y/);
  for (const version of ['9.9', '10.3']) t.doesNotThrow(() => check(version));
  t.doesNotThrow(() => check('10.6', 'SECCOMP_FILTER'));
});

t.test('routes are replayed with each gateway reachable first', async (t) => {
  const shown = [
    'default via 192.0.2.1 onlink',
    '198.51.100.0/24 scope link  src 198.51.100.7',
    'default via fe80::1  metric 1024  expires 0sec',
    'multicast ff00::/8 metric 256',
  ];
  t.strictSame(replayableRoutes(shown), [
    '192.0.2.1',
    '198.51.100.0/24',
    'fe80::1',
    '0.0.0.0/0 via 192.0.2.1',
    '::/0 via fe80::1',
  ]);
});

t.test('of a serial console, the whole lines of the kernel under test are kept', async (t) => {
  const own = '<0>[   80.837200] Kernel panic - not syncing: now\r\n<0>[   80.840000] Rebooting in 5 seconds..\r\n';
  const console = { text: `[    9.000000] kexec_core: Starting new kernel\r\n${own}SeaBIOS\r\n` };
  t.equal(consoleOf({ console, booted: true }), own);
  t.equal(consoleOf({ console }), console.text);
});
